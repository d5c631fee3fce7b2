# The bundled demo shop: `webmend shop` serves it.
start_urls: [http://127.0.0.1:8400/]
locale: en-GB
politeness: {delay: 0, concurrency: 8}
families:
  product: {match: ^/p/}
  listing: {match: ^/}
