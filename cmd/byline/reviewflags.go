package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/byline-gateway/byline/companion"
)

// dataDirFlag names the folder of the embedded NATS server.
type dataDirFlag struct {
	DataDir string `type:"path" group:"Review" placeholder:"DIR" help:"Where records and waiting posts are kept, unless --nats is given. Default: byline in the user's configuration folder."`
}

// dir is "" if the user has no home folder.
func (f dataDirFlag) dir() string {
	if base, err := os.UserConfigDir(); f.DataDir == "" && err == nil {
		return filepath.Join(base, "byline")
	}
	return f.DataDir
}

// reviewFlags configure what runs beside the proxy of serve.
type reviewFlags struct {
	dataDirFlag
	Admin         string   `group:"Review" default:"127.0.0.1:8081" placeholder:"ADDR" help:"Address of the review page, the scoring API and the metrics. Default: ${default}."`
	RetentionDays days     `group:"Review" default:"30" placeholder:"N" help:"Days for which records are kept. Default: ${default}."`
	WebhookURL    string   `group:"Review" placeholder:"URL" help:"Post flagged, late and revised verdicts, and decisions, to this URL."`
	WebhookSecret string   `group:"Review" placeholder:"BASE64" help:"Key that signs them, as from 'openssl rand -base64 32'. Give it as the variable: other users can read a command line."`
	NATSListen    string   `name:"nats-listen" group:"NATS" default:"127.0.0.1:4222" placeholder:"ADDR" help:"Address of the embedded NATS server. Clients need the URL in the data folder's nats-url, and beyond loopback also its nats-ca.pem. Default: ${default}."`
	NATSHosts     []string `name:"nats-host" group:"NATS" placeholder:"NAME" help:"Other names by which clients reach --nats-listen, for its certificate."`
	Replicas      int      `group:"NATS" default:"1" placeholder:"N" help:"Servers of a NATS cluster that hold each record. Default: ${default}."`
}

func (f reviewFlags) apply(config *companion.Config) {
	config.DataDir, config.Admin = f.dir(), f.Admin
	config.NATSListen, config.NATSHosts = f.NATSListen, f.NATSHosts
	config.Retention, config.Replicas = time.Duration(f.RetentionDays)*24*time.Hour, f.Replicas
	config.WebhookURL, config.WebhookSecret = f.WebhookURL, f.WebhookSecret
}

type days int

// Validate is called by the parser.
func (d days) Validate() error {
	if d < 1 || d > 3650 {
		return fmt.Errorf("must be 1 to 3650, but is %d", d)
	}
	return nil
}
