package client

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/byline-gateway/byline/internal/natstest"
)

// must is for set-up that fails only if the test itself is wrong.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writeFile(t *testing.T, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// expectOnly checks that the good config connects, and that the server turns the others away.
func expectOnly(t *testing.T, good Config, bad ...Config) {
	t.Helper()
	natstest.Eventually(t, "the client connects", connect(t, good).Connected)
	for _, config := range bad {
		if connect(t, config).Connected() {
			t.Errorf("connected with %+v", config)
		}
	}
}

func TestMutualTLS(t *testing.T) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate := must(x509.CreateCertificate(rand.Reader, template, template, public, private))
	cert := writeFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))
	key := writeFile(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))}))

	options := natstest.Options(t)
	options.TLSConfig = must(server.GenTLSConfig(&server.TLSConfigOpts{CertFile: cert, KeyFile: key, CaFile: cert, Verify: true}))
	url := natstest.StartWith(t, options).ClientURL()
	expectOnly(t, Config{URL: url, TLSCert: cert, TLSKey: key, TLSCA: cert},
		Config{URL: url, TLSCA: cert}, Config{URL: url, TLSCert: cert, TLSKey: key})
}

func TestCredentials(t *testing.T) {
	operator, account, user := must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateUser())
	accounts := &server.MemAccResolver{}
	accountID := must(account.PublicKey())
	if err := accounts.Store(accountID, must(jwt.NewAccountClaims(accountID).Encode(operator))); err != nil {
		t.Fatal(err)
	}
	userToken := must(jwt.NewUserClaims(must(user.PublicKey())).Encode(account))
	credentials := writeFile(t, must(jwt.FormatUserConfig(userToken, must(user.Seed()))))

	options := natstest.Options(t)
	options.JetStream = false
	options.TrustedKeys, options.AccountResolver = []string{must(operator.PublicKey())}, accounts
	url := natstest.StartWith(t, options).ClientURL()
	expectOnly(t, Config{URL: url, Credentials: credentials}, Config{URL: url})
}

func TestPasswordInTheURL(t *testing.T) {
	options := natstest.Options(t)
	options.Username, options.Password = "byline", "right"
	address := natstest.StartWith(t, options).Addr().String()
	expectOnly(t, Config{URL: "nats://byline:right@" + address}, Config{URL: "nats://byline:wrong@" + address})
}

func TestAFaultyConfigIsAnError(t *testing.T) {
	url, missing := natstest.Start(t).ClientURL(), filepath.Join(t.TempDir(), "missing")
	for _, config := range []Config{
		{URL: url, Credentials: missing},
		{URL: url, TLSCA: missing},
		{URL: url, TLSCert: missing, TLSKey: missing},
		{URL: url, TLSKey: missing},
		{URL: "nats://byline:hunter2@127.0.0.1:port"},
	} {
		if _, err := Connect(config); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: the error is %v", config, err)
		}
	}
}
