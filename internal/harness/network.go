package harness

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	mathrand "math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var takenPorts sync.Map

// FreeAddress is for a program that will listen later, or again. Its port is below those that Linux
// gives to outgoing connections, one of which could take it meanwhile.
func FreeAddress(t testing.TB) string {
	for range 1000 {
		address := fmt.Sprint("127.0.0.1:", 10_000+mathrand.IntN(20_000))
		if _, taken := takenPorts.LoadOrStore(address, true); taken {
			continue
		}
		if listener, err := net.Listen("tcp", address); err == nil {
			require.NoError(t, listener.Close())
			return address
		}
	}
	t.Fatal("no port is free")
	return ""
}

var certificate = sync.OnceValues(func() (string, error) {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{NotAfter: time.Now().Add(24 * time.Hour), NotBefore: time.Now().Add(-time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	template.Subject.CommonName = "tests"
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return "", err
	}
	private, _ := x509.MarshalPKCS8PrivateKey(key)
	path := filepath.Join(shared.dir, "tls.pem")
	text := append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})...)
	return path, os.WriteFile(path, text, 0o600)
})

// Certificate is a file with a self-signed certificate for 127.0.0.1, and its key.
func Certificate(t testing.TB) string {
	path, err := certificate()
	require.NoError(t, err)
	return path
}

// ServerTLS serves with that certificate.
func ServerTLS(t testing.TB) *tls.Config {
	pair, err := tls.LoadX509KeyPair(Certificate(t), Certificate(t))
	require.NoError(t, err)
	return &tls.Config{Certificates: []tls.Certificate{pair}}
}

// Proxy stands between clients and a server of the test, to break their connections.
type Proxy struct {
	Address string
	// Watch sees what a client has just sent. If it returns true, the connection is cut when the answer comes.
	Watch atomic.Pointer[func(sent []byte) bool]
	down  atomic.Bool
	open  sync.Map
}

// NewProxy leads to a target, and ends TLS if that is not nil.
func NewProxy(t testing.TB, target string, secure *tls.Config) *Proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	p := &Proxy{Address: listener.Addr().String()}
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.join(client, target)
		}
	}()
	return p
}

// SetDown cuts every connection and takes no new one, or ends that.
func (p *Proxy) SetDown(down bool) {
	if p.down.Store(down); down {
		for client := range p.open.Range {
			_ = client.(net.Conn).Close()
		}
	}
}

func (p *Proxy) join(client net.Conn, target string) {
	p.open.Store(client, true)
	defer p.open.Delete(client)
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	var cutting atomic.Bool
	go pump(client, server, func([]byte) bool { return !cutting.Load() })
	pump(server, client, func(sent []byte) bool {
		if watch := p.Watch.Load(); watch != nil && (*watch)(sent) {
			cutting.Store(true)
		}
		return !p.down.Load()
	})
}

func pump(to, from net.Conn, pass func([]byte) bool) {
	defer to.Close()
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		if n > 0 && !pass(buffer[:n]) {
			return
		}
		if _, failure := to.Write(buffer[:n]); err != nil || failure != nil {
			return
		}
	}
}
