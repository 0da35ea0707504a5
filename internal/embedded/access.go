package embedded

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// Files in the data folder that let another process join. Only their owner can read them.
const (
	// URLFile holds the server's URL, with its secret.
	URLFile = "nats-url"
	// caFile holds the certificate that signs the server's own, if it listens beyond loopback.
	caFile = "nats-ca.pem"
)

// access is what a client needs to connect.
type access struct {
	secret, host, port string
	ca                 []byte
}

// loadAccess keeps the secret of the last run, so that clients can reconnect, or else makes one.
func loadAccess(dir string) access {
	if saved, err := readURL(dir); err == nil && saved.User.Username() != "" {
		return access{secret: saved.User.Username()}
	}
	return access{secret: rand.Text()}
}

func readURL(dir string) (*url.URL, error) {
	data, err := os.ReadFile(filepath.Join(dir, URLFile))
	if err != nil {
		return nil, err
	}
	return url.Parse(strings.TrimSpace(string(data)))
}

// Dial connects to the server that another process runs on the data folder.
func Dial(dir string) (*nats.Conn, error) {
	address, err := readURL(dir)
	if err != nil {
		return nil, fmt.Errorf("address of the running server: %w", err)
	}
	if address.Scheme == "tls" {
		return nats.Connect(address.String(), nats.RootCAs(filepath.Join(dir, caFile)))
	}
	return nats.Connect(address.String())
}

func (a *access) save(dir string) error {
	address := url.URL{Scheme: "nats", User: url.User(a.secret), Host: net.JoinHostPort(a.host, a.port)}
	if a.ca != nil {
		address.Scheme = "tls"
		if err := replaceFile(filepath.Join(dir, caFile), a.ca); err != nil {
			return err
		}
	}
	return replaceFile(filepath.Join(dir, URLFile), []byte(address.String()+"\n"))
}

// replaceFile leaves the old content in place if the new cannot be written.
func replaceFile(path string, data []byte) error {
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, data) {
		return nil
	}
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// secure makes a certificate for this machine's names and addresses, and for hosts. The key of
// its issuer comes from the secret, so the issuer is the same at each start and nothing more has
// to be stored. Whoever has the secret can already read every post.
func (a *access) secure(hosts []string) (*tls.Config, error) {
	seed := sha256.Sum256([]byte("byline NATS issuer " + a.secret))
	issuerKey := ed25519.NewKeyFromSeed(seed[:])
	issuer := certificate(1, "Byline NATS issuer")
	issuer.IsCA, issuer.BasicConstraintsValid, issuer.KeyUsage = true, true, x509.KeyUsageCertSign
	issuerDER, err := x509.CreateCertificate(rand.Reader, issuer, issuer, issuerKey.Public(), issuerKey)
	if err != nil {
		return nil, err
	}
	a.ca = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuerDER})

	own, err := ownNames()
	if err != nil {
		return nil, err
	}
	leaf := certificate(time.Now().UnixNano(), "Byline NATS")
	leaf.KeyUsage, leaf.ExtKeyUsage = x509.KeyUsageDigitalSignature, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	for _, host := range append(own, hosts...) {
		if ip := net.ParseIP(host); ip != nil {
			leaf.IPAddresses = append(leaf.IPAddresses, ip)
		} else if host != "" {
			leaf.DNSNames = append(leaf.DNSNames, host)
		}
	}
	public, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	leafDER, err := x509.CreateCertificate(rand.Reader, leaf, issuer, public, issuerKey)
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{{Certificate: [][]byte{leafDER}, PrivateKey: key}},
	}, nil
}

func certificate(serial int64, name string) *x509.Certificate {
	return &x509.Certificate{
		SerialNumber: big.NewInt(serial),
		Subject:      pkix.Name{CommonName: name},
		NotBefore:    time.Unix(0, 0),
		NotAfter:     time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC), // RFC 5280's "no expiry"
	}
}

func ownNames() ([]string, error) {
	hostname, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	addresses, err := net.InterfaceAddrs()
	if err != nil {
		return nil, err
	}
	names := []string{"localhost", hostname}
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok {
			names = append(names, network.IP.String())
		}
	}
	return names, nil
}
