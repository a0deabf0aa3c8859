# Mutual TLS, with the certificates that `deploy/make-certs.sh tls` writes.
x-server: &server
  environment:
    DPPPO_TLS_CA: /secrets/ca.crt
    DPPPO_TLS_CERT: /secrets/server.crt
    DPPPO_TLS_KEY: /secrets/server.key

services:
  provision:
    volumes: [./tls:/tls:ro]
  server: *server
  serve: *server
  worker:
    environment:
      DPPPO_TLS_CA: /secrets/ca.crt
      DPPPO_TLS_CERT: /secrets/client.crt
      DPPPO_TLS_KEY: /secrets/client.key
