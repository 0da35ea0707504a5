package main

import "github.com/byline-gateway/byline/client"

// natsFlags say how to reach a NATS server that is not embedded.
type natsFlags struct {
	NATS            string `name:"nats" group:"NATS" placeholder:"URL" help:"NATS servers, separated by commas. A URL may hold a user and password, or a token."`
	NATSCredentials string `name:"nats-creds" group:"NATS" placeholder:"FILE" help:"NATS credentials (.creds) file."`
	NATSCert        string `name:"nats-cert" group:"NATS" placeholder:"FILE" help:"Client certificate for NATS, as PEM."`
	NATSKey         string `name:"nats-key" group:"NATS" placeholder:"FILE" help:"Key of the client certificate, as PEM."`
	NATSCA          string `name:"nats-ca" group:"NATS" placeholder:"FILE" help:"Certificates that vouch for the NATS server, as PEM. Default: the system's."`
}

func (f natsFlags) config() client.Config {
	return client.Config{
		URL:         f.NATS,
		Credentials: f.NATSCredentials,
		TLSCert:     f.NATSCert,
		TLSKey:      f.NATSKey,
		TLSCA:       f.NATSCA,
	}
}
