package verify

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"strings"
	"testing"
	"time"

	"github.com/google/go-tpm/tpm2"

	"github.com/cutcard/cutcard/shuffle/testdata/must"
	"github.com/cutcard/cutcard/tpm/internal/profile"
)

func newKey(curve elliptic.Curve) *ecdsa.PrivateKey {
	return must.Get(ecdsa.GenerateKey(curve, rand.Reader))
}

func TestCheckEK(t *testing.T) {
	key, later := newKey(elliptic.P256()), time.Now().Add(time.Hour)
	maker := &x509.Certificate{Subject: pkix.Name{CommonName: "maker"}, NotAfter: later, IsCA: true, BasicConstraintsValid: true}
	issue := func(template x509.Certificate, subject *ecdsa.PrivateKey) *x509.Certificate {
		return must.Get(x509.ParseCertificate(must.Get(x509.CreateCertificate(rand.Reader, &template, maker, subject.Public(), key))))
	}
	roots := []*x509.Certificate{issue(*maker, key)}
	directoryName := []byte{0x30, 4, 0xa4, 2, 0x30, 0}
	for _, c := range []struct {
		refusal  string
		template x509.Certificate
	}{
		{"", x509.Certificate{NotAfter: later}},
		{"", x509.Certificate{NotAfter: later, UnknownExtKeyUsage: []asn1.ObjectIdentifier{oidEKCertificate}}},
		{"", x509.Certificate{NotAfter: later, ExtraExtensions: []pkix.Extension{{Id: oidSubjectAltName, Critical: true, Value: directoryName}}}},
		{"unhandled critical", x509.Certificate{NotAfter: later, ExtraExtensions: []pkix.Extension{{Id: asn1.ObjectIdentifier{1, 2, 3}, Critical: true}}}},
		{"expired", x509.Certificate{NotAfter: time.Unix(0, 0)}},
		{"something other", x509.Certificate{NotAfter: later, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}}},
		{"something other", x509.Certificate{NotAfter: later, IsCA: true, BasicConstraintsValid: true}},
	} {
		ek := issue(c.template, newKey(elliptic.P256()))
		if err := CheckEK(ek, roots); (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("got %v, want %q", err, c.refusal)
		}
		if CheckEK(ek, nil) == nil || CheckEK(ek, []*x509.Certificate{ek}) == nil {
			t.Error("passed with no root, or as its own")
		}
	}
}

func TestOnlyTheTemplateIsAnAttestationKey(t *testing.T) {
	key := newKey(elliptic.P256())
	point := must.Get(key.PublicKey.Bytes())
	public := profile.AK()
	public.Unique = profile.Point(point[1:33], point[33:])
	ak, ek := tpm2.Marshal(public), &x509.Certificate{PublicKey: key.Public()}
	must.Get(NewCredential(ek, ak, []byte("secret")))

	// Every bit before the point is a type, attribute or scheme.
	for bit := range 8 * (len(ak) - 2*(2+32)) {
		ak[bit/8] ^= 1 << (bit % 8)
		if _, err := NewCredential(ek, ak, []byte("secret")); err == nil {
			t.Errorf("accepted with bit %d flipped", bit)
		}
		ak[bit/8] ^= 1 << (bit % 8)
	}
	if _, _, err := parseAK(append(ak, 0)); err == nil {
		t.Error("accepted with a byte added")
	}
	ek.PublicKey = newKey(elliptic.P384()).Public()
	if _, err := NewCredential(ek, ak, []byte("secret")); err == nil || !strings.Contains(err.Error(), "neither an RSA 2048 nor a P-256") {
		t.Errorf("with a P-384 EK: %v", err)
	}
}

func FuzzAK(f *testing.F) {
	f.Add(tpm2.Marshal(profile.AK()))
	f.Add(tpm2.Marshal(tpm2.RSAEKTemplate))
	f.Fuzz(func(t *testing.T, ak []byte) {
		if _, _, err := parseAK(ak); err == nil && must.Get(tpm2.Unmarshal[tpm2.TPMTPublic](ak)).ObjectAttributes != profile.AK().ObjectAttributes {
			t.Error("accepted other attributes")
		}
	})
}
