package compose

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/adloom/adloom/internal/retry"
	"github.com/adloom/adloom/topics"
)

const defaultPartitions = 12

// certificates are the flags for TLS to any of the servers.
type certificates struct {
	TLSCA   string `group:"Servers" name:"tls-ca" placeholder:"FILE" help:"Certificate authorities to trust for the servers, besides the system's."`
	TLSCert string `group:"Servers" name:"tls-cert" placeholder:"FILE" and:"client" help:"A client certificate, for servers that ask for one."`
	TLSKey  string `group:"Servers" name:"tls-key" placeholder:"FILE" and:"client" help:"Its key."`
}

// addTo completes the settings of a connection that uses TLS. It leaves nil ones alone.
func (c certificates) addTo(config *tls.Config) error {
	if config != nil && c.TLSCA != "" {
		text, err := os.ReadFile(c.TLSCA)
		if err == nil {
			config.RootCAs, err = x509.SystemCertPool()
		}
		if err != nil {
			return fmt.Errorf("--tls-ca: %w", err)
		}
		if !config.RootCAs.AppendCertsFromPEM(text) {
			return fmt.Errorf("--tls-ca: %s has no PEM certificate", c.TLSCA)
		}
	}
	if config != nil && c.TLSCert != "" {
		pair, err := tls.LoadX509KeyPair(c.TLSCert, c.TLSKey)
		if err != nil {
			return fmt.Errorf("--tls-cert: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return nil
}

// kafkaAccess is the flags that reach an installation's topics.
type kafkaAccess struct {
	Kafka         []string `group:"Servers" placeholder:"HOST:PORT" help:"Kafka brokers."`
	KafkaTLS      bool     `group:"Servers" name:"kafka-tls" help:"Reach them over TLS."`
	KafkaSASL     string   `group:"Servers" name:"kafka-sasl" enum:"plain,scram-sha-256,scram-sha-512" default:"scram-sha-512" help:"How the user signs in: ${enum}."`
	KafkaUser     string   `group:"Servers" placeholder:"NAME" and:"sasl" help:"The SASL user."`
	KafkaPassword string   `group:"Servers" placeholder:"TEXT" and:"sasl" help:"Its password."`
	Prefix        string   `group:"Servers" default:"adloom." help:"What the names of topics and Redis keys start with."`
	certificates
}

func (k kafkaAccess) config() (topics.Config, error) {
	config := topics.Config{Brokers: k.Kafka, Prefix: k.Prefix}
	if k.KafkaUser != "" {
		auth := scram.Auth{User: k.KafkaUser, Pass: k.KafkaPassword}
		config.Options = append(config.Options, map[string]kgo.Opt{
			"plain":         kgo.SASL(plain.Auth{User: auth.User, Pass: auth.Pass}.AsMechanism()),
			"scram-sha-256": kgo.SASL(auth.AsSha256Mechanism()),
			"scram-sha-512": kgo.SASL(auth.AsSha512Mechanism()),
		}[k.KafkaSASL])
	}
	if !k.KafkaTLS {
		return config, nil
	}
	secure := new(tls.Config)
	config.Options = append(config.Options, kgo.DialTLSConfig(secure))
	return config, k.addTo(secure)
}

// untrusted gives the remedy for a certificate that waiting will not mend, or nothing.
func untrusted(flag string, err error) error {
	if refusal, refused := errors.AsType[*tls.CertificateVerificationError](err); refused {
		return retry.Permanent(fmt.Errorf("%s: %w; check the host's name, or give its authority as --tls-ca", flag, refusal))
	}
	return nil
}

// connectKafka waits for the brokers, and creates or checks the topics.
func connectKafka(ctx context.Context, s *settings) (cluster *topics.Cluster, err error) {
	config, err := s.config()
	if err != nil {
		return nil, err
	}
	config.Partitions, config.Replicas = cmp.Or(s.Partitions, s.usualPartitions, defaultPartitions), s.ReplicationFactor
	err = retry.Until(ctx, "connect to Kafka: start it, or check --kafka", func(ctx context.Context) (err error) {
		switch cluster, err = topics.Connect(ctx, config); {
		case errors.Is(err, topics.ErrSettings):
			return retry.Permanent(err)
		case errors.Is(err, kerr.SaslAuthenticationFailed), errors.Is(err, kerr.UnsupportedSaslMechanism):
			return retry.Permanent(fmt.Errorf("%w; check --kafka-user, --kafka-password and --kafka-sasl", err))
		}
		return cmp.Or(untrusted("--kafka", err), err)
	})
	if err == nil && s.Partitions != 0 && s.Partitions != cluster.Partitions(topics.Events.Spec) {
		cluster.Close()
		return nil, fmt.Errorf("the topics have %d partitions, which cannot change: drop --partitions, or start anew under another --prefix",
			cluster.Partitions(topics.Events.Spec))
	}
	return cluster, err
}

// withoutURL keeps a URL's password out of the message about it.
func withoutURL(err error) error {
	if parsing, ok := errors.AsType[*url.Error](err); ok {
		return parsing.Err
	}
	return err
}

// clickHouseOptions also takes the user and database as ClickHouse's own HTTP URLs give them.
func (c certificates) clickHouseOptions(flag, address string) (*clickhouse.Options, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return nil, fmt.Errorf("%s must be a URL such as http://USER:PASSWORD@HOST:8123/adloom", flag)
	}
	query := parsed.Query()
	if query.Has("user") {
		query.Set("username", query.Get("user"))
		query.Del("user")
	}
	if parsed.Scheme == "https" {
		query.Set("secure", "true")
	}
	parsed.RawQuery = query.Encode()
	options, err := clickhouse.ParseDSN(parsed.String())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, withoutURL(err))
	}
	options.Auth.Database = cmp.Or(options.Auth.Database, "adloom")
	options.DialTimeout = cmp.Or(options.DialTimeout, 10*time.Second)
	options.MaxOpenConns = cmp.Or(options.MaxOpenConns, 32)
	return options, c.addTo(options.TLS)
}
