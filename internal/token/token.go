// Package token signs the facts of an ad decision, so that its tracking URLs can be believed.
package token

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"hash"
	"slices"
	"sync"

	"github.com/adloom/adloom/topics/pb"
)

// The paths that a token is appended to.
const (
	ImpressionPath = "/v1/impression/"
	ViewPath       = "/v1/view/"
	ClickPath      = "/v1/click/"
)

// A token is a version byte, an encoded pb.Event and a truncated HMAC of both, in base64.
const (
	version    = 1
	macBytes   = 16
	minKey     = 32
	maxEncoded = 2048
)

var encoding = base64.RawURLEncoding.Strict()

// ErrAltered reports a token that none of the keys signed.
var ErrAltered = errors.New("the token is altered or was signed with an unknown key")

// Keys signs with its first key and accepts all of them, which lets keys rotate.
type Keys struct{ signers []*sync.Pool }

type signer struct {
	mac     hash.Hash
	message []byte
}

// NewKeys checks the secrets.
func NewKeys(secrets []string) (*Keys, error) {
	if len(secrets) == 0 {
		return nil, errors.New("no signing key")
	}
	keys := new(Keys)
	for _, secret := range secrets {
		if len(secret) < minKey {
			return nil, fmt.Errorf("a signing key must have at least %d characters", minKey)
		}
		keys.signers = append(keys.signers, &sync.Pool{New: func() any {
			return &signer{mac: hmac.New(sha256.New, []byte(secret))}
		}})
	}
	return keys, nil
}

// seal appends the message's MAC to it.
func (s *signer) seal() {
	s.mac.Reset()
	s.mac.Write(s.message)
	s.message = s.mac.Sum(s.message)[:len(s.message)+macBytes]
}

// Append appends the token for a decision's facts to dst.
func (k *Keys) Append(dst []byte, facts *pb.Event) []byte {
	s := k.signers[0].Get().(*signer)
	defer k.signers[0].Put(s)
	size := 1 + facts.SizeVT()
	s.message = slices.Grow(s.message[:0], size)[:size]
	s.message[0] = version
	_, _ = facts.MarshalToSizedBufferVT(s.message[1:])
	s.seal()
	return encoding.AppendEncode(dst, s.message)
}

// Open returns the facts in a token.
func (k *Keys) Open(token string) (*pb.Event, error) {
	if len(token) > maxEncoded {
		return nil, ErrAltered
	}
	sealed, err := encoding.DecodeString(token)
	if err != nil || len(sealed) <= macBytes || sealed[0] != version {
		return nil, ErrAltered
	}
	message := sealed[:len(sealed)-macBytes]
	for _, pool := range k.signers {
		s := pool.Get().(*signer)
		s.message = append(s.message[:0], message...)
		s.seal()
		genuine := hmac.Equal(s.message, sealed)
		pool.Put(s)
		if genuine {
			facts := new(pb.Event)
			return facts, facts.UnmarshalVT(message[1:])
		}
	}
	return nil, ErrAltered
}
