// Package token seals facts, such as an ad decision's, so that they can be believed when they come back.
// They are encrypted too, because tracking URLs reach advertisers and name the visitor.
package token

import (
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/crypto/chacha20poly1305"

	"github.com/adloom/adloom/topics/pb"
)

// The paths that a token is appended to.
const (
	ImpressionPath = "/v1/impression/"
	ViewPath       = "/v1/view/"
	ClickPath      = "/v1/click/"
)

// Purpose keeps a token from being used as another kind. It is the token's first byte, and so also its format's version.
type Purpose byte

// The purposes.
const (
	Tracking Purpose = 1
	Account  Purpose = 2
	Console  Purpose = 3
)

// After its purpose a token has a nonce and a pb.Event under XChaCha20-Poly1305, all in base64.
const (
	headBytes  = 1 + chacha20poly1305.NonceSizeX
	maxEncoded = 2048
	// MinKey is the length of the shortest secret.
	MinKey = 32
)

var (
	encoding = base64.RawURLEncoding.Strict()
	buffers  = sync.Pool{New: func() any { return new([]byte) }}
)

// ErrAltered reports a token that none of the keys sealed.
var ErrAltered = errors.New("the token is altered or was signed with an unknown key")

// Keys seals with its first key and accepts all of them, which lets keys rotate.
type Keys struct{ ciphers []cipher.AEAD }

// NewKeys checks the secrets.
func NewKeys(secrets []string) (*Keys, error) {
	if len(secrets) == 0 {
		return nil, errors.New("no signing key")
	}
	keys := new(Keys)
	for _, secret := range secrets {
		if len(secret) < MinKey {
			return nil, fmt.Errorf("a signing key must have at least %d characters", MinKey)
		}
		key := sha256.Sum256([]byte(secret))
		aead, _ := chacha20poly1305.NewX(key[:]) // which fails only on the key's size
		keys.ciphers = append(keys.ciphers, aead)
	}
	return keys, nil
}

// Append appends the token for some facts to dst.
func (k *Keys) Append(dst []byte, purpose Purpose, facts *pb.Event) []byte {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	size := headBytes + facts.SizeVT()
	*buffer = slices.Grow((*buffer)[:0], size+chacha20poly1305.Overhead)
	head, message := (*buffer)[:headBytes], (*buffer)[headBytes:size]
	head[0] = byte(purpose)
	rand.Read(head[1:])
	_, _ = facts.MarshalToSizedBufferVT(message)
	return encoding.AppendEncode(dst, k.ciphers[0].Seal(head, head[1:], message, head[:1]))
}

// Open returns the facts in a token.
func (k *Keys) Open(purpose Purpose, token string) (*pb.Event, error) {
	sealed, err := encoding.DecodeString(token[:min(len(token), maxEncoded)])
	// The decoder passes over line breaks, which would give one token many spellings.
	if err != nil || len(sealed) < headBytes || sealed[0] != byte(purpose) || encoding.EncodedLen(len(sealed)) != len(token) {
		return nil, ErrAltered
	}
	for _, aead := range k.ciphers {
		if message, err := aead.Open(nil, sealed[1:headBytes], sealed[headBytes:], sealed[:1]); err == nil {
			facts := new(pb.Event)
			return facts, facts.UnmarshalVTUnsafe(message)
		}
	}
	return nil, ErrAltered
}
