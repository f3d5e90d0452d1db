package textfile

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cutcard/cutcard/shuffle/facedown/envelope"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func TestEscrowKeysAsOpenSSLMakesThem(t *testing.T) {
	openssl := func(input, args string) string {
		cmd := exec.Command("openssl", strings.Fields(args)...)
		cmd.Stdin = strings.NewReader(input)
		return string(must.Get(cmd.Output()))
	}
	saved := func(text string) string {
		path := filepath.Join(t.TempDir(), "key.pem")
		must.Do(os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	private, signing := openssl("", "genpkey -algorithm X25519"), openssl("", "genpkey -algorithm Ed25519")
	public := openssl(private, "pkey -pubout")
	for _, save := range []func(string) string{
		strings.TrimSpace,
		func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
	} {
		if envelope.PublicKey(must.Get(EscrowPrivateKey(saved(save(private))))) != must.Get(EscrowKey(saved(save(public)))) {
			t.Error("the two halves differ")
		}
	}

	wantCause := func(cause string, err error) {
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), strings.Fields(private)[3]) {
			t.Errorf("want %q, got %v", cause, err)
		}
	}
	zero := "-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VuAyEA" + strings.Repeat("A", 43) + "=\n-----END PUBLIC KEY-----\n"
	for cause, text := range map[string]string{
		"must stay off": public + private, "not an X25519": openssl(signing, "pkey -pubout"), "HPKE refuses": zero,
		"more than one": public + public, "whole PEM": public[:60],
	} {
		_, err := EscrowKey(saved(text))
		wantCause(cause, err)
	}
	for cause, text := range map[string]string{
		"is the public key": public, "not an X25519": signing, "passphrase": openssl(private, "pkey -aes128 -passout pass:test"),
	} {
		_, err := EscrowPrivateKey(saved(text))
		wantCause(cause, err)
	}
}
