#!/bin/sh
# make-certs.sh FOLDER [HOST...]: a private CA, with a server and a client certificate, good for a year.
set -eu
folder=${1:?usage: make-certs.sh FOLDER [HOST...]}
shift
[ ! -e "$folder/ca.key" ] || { echo "Error: $folder already holds a CA." >&2; exit 1; }
names=DNS:server,DNS:serve,DNS:serve.dpppo,DNS:localhost,IP:127.0.0.1
for host; do names=$names,DNS:$host; done
umask 077
mkdir -p "$folder"
cd "$folder"

certify() {
  name=$1
  shift
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365 -subj "/CN=dpppo-$name" \
    -keyout "$name.key" -out "$name.crt" "$@" 2>/dev/null
}
certify ca
certify server -CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE -addext "subjectAltName=$names"
certify client -CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE -addext extendedKeyUsage=clientAuth
