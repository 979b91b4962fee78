package agentapi

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
)

const (
	// SealHeader proves a call's sender, path and length, so that the agent reads no body of a stranger's.
	SealHeader = "X-Fission-Auth-Seal"
	// MaxRequestBytes has room for a literal and dozens of Secrets of the largest size.
	MaxRequestBytes = 64 << 20
	// maxReplyBytes bounds what a tenant's pod can make a role read. It has room for a [BuildLog].
	maxReplyBytes = 128 << 10
)

// ErrNotSealed says that a message was not sealed with the key of this pod.
var ErrNotSealed = errors.New("the message is not sealed for this pod")

// PodKey seals the calls to one pod's agent, and their replies, with AES-GCM.
//
// A signature would not do. A call carries the tenant's Secrets, and goes to an address that another tenant's pod may
// have taken over since we last heard of it. Such a pod can neither read a sealed call nor forge its reply.
type PodKey struct{ aead cipher.AEAD }

// NewPodKey derives a pod's key from its tenant's, which the agent has in [KeyVariable].
func NewPodKey(tenantKey []byte, podUID string) PodKey {
	// None of these fails for a key of this length.
	key, _ := hkdf.Key(sha256.New, tenantKey, nil, "fission-agent-v1:"+podUID, 32)
	block, _ := aes.NewCipher(key)
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return PodKey{aead}
}

// Call is one sealed request, at either end. Its reply opens for no other.
type Call struct {
	key PodKey
	// Seal is the value of the [SealHeader], which no two calls share.
	Seal string
}

// outcome is the content of a reply.
type outcome struct {
	Error  *Error          `json:"error,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
}

func sealed(path string, contentBytes int) []byte {
	return []byte(path + " " + strconv.Itoa(contentBytes))
}

// NewCall seals a request for the path, and returns its body.
func (k PodKey) NewCall(path string, request any) (Call, []byte, error) {
	content, err := json.Marshal(request)
	if err != nil {
		return Call{}, nil, err
	}
	if len(content)+k.aead.Overhead() > MaxRequestBytes {
		return Call{}, nil, &Error{Internal, fmt.Sprintf("the code, Secrets and ConfigMaps for one pod are limited to %d MiB in base64", MaxRequestBytes>>20)}
	}
	call := Call{key: k, Seal: base64.RawURLEncoding.EncodeToString(k.aead.Seal(nil, nil, nil, sealed(path, len(content))))}
	return call, call.seal("request", content), nil
}

// Accept checks a request's header, and leaves its body unread.
func (k PodKey) Accept(r *http.Request) (Call, error) {
	call := Call{key: k, Seal: r.Header.Get(SealHeader)}
	proof, err := base64.RawURLEncoding.Strict().DecodeString(call.Seal)
	if err != nil || r.ContentLength > MaxRequestBytes {
		return Call{}, ErrNotSealed
	}
	if _, err := k.aead.Open(nil, nil, proof, sealed(r.URL.Path, int(r.ContentLength)-k.aead.Overhead())); err != nil {
		return Call{}, ErrNotSealed
	}
	return call, nil
}

// ReadRequest decodes the body of an accepted call.
func (c Call) ReadRequest(body io.Reader, request any) error {
	return c.open("request", body, request)
}

// SealReply returns the body of the reply, which holds the failure or else the result. Its status is 200 in both cases.
func (c Call) SealReply(result any, failure *Error) ([]byte, error) {
	encoded, err := json.Marshal(result)
	if err != nil {
		return nil, err
	}
	content, err := json.Marshal(outcome{Error: failure, Result: encoded})
	return c.seal("reply", content), err
}

// ReadReply decodes the reply into result, unless that is nil. The agent's own failure is an [*Error].
func (c Call) ReadReply(body io.Reader, result any) error {
	var reply outcome
	switch err := c.open("reply", io.LimitReader(body, maxReplyBytes), &reply); {
	case err != nil:
		return err
	case reply.Error != nil:
		return reply.Error
	case result == nil:
		return nil
	default:
		return json.Unmarshal(reply.Result, result)
	}
}

func (c Call) seal(direction string, content []byte) []byte {
	return c.key.aead.Seal(nil, nil, content, []byte(direction+c.Seal))
}

func (c Call) open(direction string, body io.Reader, into any) error {
	message, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	content, err := c.key.aead.Open(message[:0], nil, message, []byte(direction+c.Seal))
	if err != nil {
		return ErrNotSealed
	}
	return json.Unmarshal(content, into)
}
