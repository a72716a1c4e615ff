package auth

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	sigv4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/analysis/internal/awsconfig"
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

// managedPrometheus is the signing name of Amazon Managed Service for Prometheus.
const managedPrometheus = "aps"

func (a *Authenticator) sign(req *http.Request, want v1alpha1.SigV4Config, secrets analysis.Secrets) error {
	ctx := req.Context()
	// The region becomes part of the name of the host that is asked for a role.
	if want.Region != "" && !awsRegion.MatchString(want.Region) {
		return fmt.Errorf("authentication.sigv4.region %q is not an AWS region, such as us-east-1", want.Region)
	}
	cfg, err := a.aws.Load(ctx, want)
	if err != nil {
		return err
	}
	if cfg.Region == "" {
		return errors.New("SigV4 needs a region: set authentication.sigv4.region, or AWS_REGION on the controller")
	}
	credentials, err := cfg.Credentials.Retrieve(ctx)
	if err != nil {
		return fmt.Errorf("getting AWS credentials: %w", awsconfig.MarkThrottled(err))
	}
	// AWS quotes the whole signed request when it refuses a signature.
	secrets.Hide(credentials.SessionToken)
	hash, err := payloadHash(req)
	if err != nil {
		return err
	}
	// The Prometheus client leaves this key with no value. It is never sent, so
	// it must not be signed.
	delete(req.Header, "Idempotency-Key")
	return sigv4.NewSigner().SignHTTP(ctx, credentials, req, hash, managedPrometheus, cfg.Region, time.Now())
}

func payloadHash(req *http.Request) (string, error) {
	hash := sha256.New()
	if req.GetBody != nil {
		body, err := req.GetBody()
		if err != nil {
			return "", err
		}
		defer body.Close()
		if _, err := io.Copy(hash, body); err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}
