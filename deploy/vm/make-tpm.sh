#!/bin/bash
# Makes a software TPM in the folder tpm, whose EK certificate leads to ek-roots.pem.
set -euo pipefail

mkdir -p tpm ca
cat >ca/localca.conf <<END
statedir = $PWD/ca
signingkey = $PWD/ca/key.pem
issuercert = $PWD/ca/issuer.pem
certserial = $PWD/ca/serial
END
cat >ca/setup.conf <<END
create_certs_tool = $(command -v swtpm_localca)
create_certs_tool_config = $PWD/ca/localca.conf
create_certs_tool_options = /dev/null
END
swtpm_setup --tpm2 --config ca/setup.conf --tpmstate tpm --create-ek-cert --lock-nvram --overwrite >ca/setup.log
cat ca/swtpm-localca-rootca-cert.pem ca/issuer.pem >ek-roots.pem
