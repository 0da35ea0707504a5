package embedded

import (
	"crypto/x509"
	"testing"
)

// The test needs no listener beyond loopback: it checks the certificate that one would show.
func TestAClientKeepsItsCAFileAcrossRestarts(t *testing.T) {
	verify := func(ca []byte, a access, host string) error {
		config, err := a.secure([]string{"", "gateway.example", "192.0.2.1"})
		if err != nil {
			t.Fatal(err)
		}
		leaf, err := x509.ParseCertificate(config.Certificates[0].Certificate[0])
		if err != nil {
			t.Fatal(err)
		}
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(ca)
		_, err = leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host})
		return err
	}
	dir := t.TempDir()
	first := loadAccess(dir)
	first.host, first.port = "localhost", "4222"
	if _, err := first.secure(nil); err != nil {
		t.Fatal(err)
	}
	if err := first.save(dir); err != nil {
		t.Fatal(err)
	}
	for host, want := range map[string]bool{"localhost": true, "127.0.0.1": true, "gateway.example": true, "192.0.2.1": true, "other.example": false} {
		if err := verify(first.ca, loadAccess(dir), host); (err == nil) != want {
			t.Errorf("%s: %v", host, err)
		}
	}
	if verify(first.ca, loadAccess(t.TempDir()), "localhost") == nil {
		t.Error("another installation's certificate is trusted")
	}
}
