"""Put a loopback site behind TLS."""

import socket
import ssl
from datetime import timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from webmend.history.tables import now

HANDSHAKE = b"\x16"


def self_signed(path, host):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=loopback")
    span = now() - timedelta(1), now() + timedelta(1)
    names = [x509.DNSName(host) if host.isalpha() else x509.IPAddress(ip_address(host))]
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *span)
    builder = builder.add_extension(x509.SubjectAlternativeName(names), critical=False)
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    private = key.private_bytes(pem, form, serialization.NoEncryption())
    path.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem) + private)
    return path


def secure(site, folder, *, host="127.0.0.1", also_plain=False):
    """Serve https, with the certificate in ca.pem. `also_plain` keeps http on the same port."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(self_signed(folder / "ca.pem", host))
    finish = site.server.finish_request

    def finish_securely(connection, address):
        if also_plain and connection.recv(1, socket.MSG_PEEK) != HANDSHAKE:
            return finish(connection, address)
        with context.wrap_socket(connection, server_side=True) as wrapped:
            return finish(wrapped, address)

    site.server.finish_request = finish_securely
    site.url = site.url.replace("http", "https")
    return site
