from webmend.cli import main

main()
