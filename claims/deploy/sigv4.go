package main

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

// signingClient signs each request for AgentCore with Signature Version 4. It
// follows no redirect, which would take the session's token elsewhere.
func signingClient(account aws.Config) *http.Client {
	return &http.Client{
		Transport:     signingTransport{account, v4.NewSigner()},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

type signingTransport struct {
	account aws.Config
	signer  *v4.Signer
}

func (t signingTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, content := req.Context(), cmp.Or(req.Body, io.ReadCloser(http.NoBody))
	body, err := io.ReadAll(content)
	if err := errors.Join(err, content.Close()); err != nil {
		return nil, err
	}
	credentials, err := t.account.Credentials.Retrieve(ctx)
	if err != nil {
		return nil, fmt.Errorf("finding AWS credentials: %w", err)
	}
	signed, hash := req.Clone(ctx), sha256.Sum256(body)
	if len(body) > 0 {
		signed.Body = io.NopCloser(bytes.NewReader(body))
	}
	if err := t.signer.SignHTTP(ctx, credentials, signed, hex.EncodeToString(hash[:]), "bedrock-agentcore", t.account.Region, time.Now()); err != nil {
		return nil, err
	}
	return http.DefaultTransport.RoundTrip(signed)
}
