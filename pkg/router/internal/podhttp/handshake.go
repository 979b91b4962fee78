package podhttp

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"golang.org/x/net/http/httpguts"

	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// maxCredentialBytes bounds what a tenant's pod can make the router keep.
const maxCredentialBytes = 512

// A [DialError] wraps one of these if the pod has not shown whose it is. Their texts are safe for any caller.
var (
	ErrAgentUnreachable = errors.New("the agent in the function's pod cannot be reached")
	ErrAgentUnproven    = errors.New("the agent at the pod's address lacks the pod's key: another pod has the address, or the master key has changed")
	ErrRuntimeUnproven  = errors.New("the runtime at the pod's address did not prove that it is the function's")
)

var errPodLeft = errors.New("the pod has left")

// DescribeFunc asks a pod's agent for the runtime's credential, which is nil for a runtime that has none.
type DescribeFunc func(context.Context) (*agentapi.Credential, error)

// identity is how a client and its pod's runtime know each other.
type identity struct {
	credential *agentapi.Credential
	// token is the value of the token's header, made once for all requests.
	token []string
}

// anonymous is the identity of a runtime that speaks only the stock protocol.
var anonymous = &identity{}

// identify returns the pod's identity, for which only the first requests have to wait.
func (c *Client) identify(ctx context.Context, caller Caller) (*identity, error) {
	if c.describe == nil {
		return anonymous, nil
	}
	if known := c.identity.Load(); known != nil {
		return known, nil
	}
	caller.ReadAhead()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.open, cancel)()
	credential, err := c.describe(ctx)
	known := anonymous
	switch {
	case c.open.Err() != nil:
		return nil, &DialError{errPodLeft}
	case err != nil:
		return nil, &DialError{err}
	case credential == nil:
	case len(credential.Key)+len(credential.Token) > maxCredentialBytes, !httpguts.ValidHeaderFieldValue(credential.Token):
		return nil, &DialError{fmt.Errorf("%w: its credential is malformed", ErrRuntimeUnproven)}
	default:
		known = &identity{credential: credential, token: []string{credential.Token}}
	}
	c.identity.Store(known)
	return known, nil
}

// present gives the request this pod's token, or none. It may still hold that of a pod which it did not reach.
func (id *identity) present(header http.Header) {
	if id.credential == nil {
		delete(header, agentapi.TokenHeader)
		return
	}
	header[agentapi.TokenHeader] = id.token
}

// conceal keeps the handshake's headers in a response from the caller.
func conceal(header http.Header) {
	delete(header, agentapi.TokenHeader)
	delete(header, agentapi.ChallengeHeader)
	delete(header, agentapi.ProofHeader)
}

// handshake has the runtime prove, on a new connection, that it holds the credential's key.
//
// It has no timeout of its own, since a runtime that is busy answers late. To the recovery checks it is the call for
// which it is made: if that is given up, they find out on this connection whether the pod is stuck. It does end when the
// client is closed, because the silence may then be that of the address's next owner.
func (c *Client) handshake(ctx context.Context, conn *conn, credential *agentapi.Credential) error {
	x := c.newExchange(helloSender{})
	x.attach(ctx, conn)
	stopClosing := context.AfterFunc(c.open, conn.close)
	err := x.challenge(credential)
	closed := !stopClosing()
	abandoned := !x.stopAbandon()
	switch {
	case closed:
		err = errPodLeft
	case abandoned:
		err = context.Cause(ctx)
	case err != nil:
		// The cause is not wrapped, or it would pass for a fault in the function's own response.
		err = fmt.Errorf("%w: %s", ErrRuntimeUnproven, err.Error())
	default:
		return nil
	}
	if !abandoned {
		conn.close()
	}
	x.awaitCheck()
	return err
}

// challenge sends the hello, and checks its answer.
func (x *exchange) challenge(credential *agentapi.Credential) error {
	challenge := rand.Text()
	hello := &http.Request{
		Method: agentapi.HelloMethod,
		URL:    &url.URL{Host: x.client.address, Path: agentapi.HelloPath},
		Header: http.Header{agentapi.ChallengeHeader: {challenge}, "User-Agent": {""}},
	}
	if err := x.write(hello); err != nil {
		return err
	}
	response, err := http.ReadResponse(x.conn.reader, hello) //nolint:bodyclose // Closing would read it, and one that exists is refused.
	if err != nil {
		return err
	}
	x.phase.Store(complete)
	switch {
	case response.StatusCode != http.StatusOK:
		return fmt.Errorf("it answered the hello with the status %d", response.StatusCode)
	case !hmac.Equal([]byte(response.Header.Get(agentapi.ProofHeader)), []byte(credential.Proof(challenge))):
		return errors.New("its proof is missing or wrong")
	case response.Body != http.NoBody, response.Close, x.conn.reader.Buffered() > 0, !x.conn.isSilent():
		return errors.New("it sent more than its proof, or closed the connection")
	default:
		return nil
	}
}

// helloSender limits the answer to a hello to the memory that every call has paid for: a head of about 8 KiB.
type helloSender struct{}

func (helloSender) HoldMemory(int64) bool { return false }

func (helloSender) IsUploading() bool { return false }
