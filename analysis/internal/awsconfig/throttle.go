package awsconfig

import (
	"errors"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/sluice-rollouts/sluice/analysis/internal/egress"
)

// MarkThrottled makes an error of the SDK an *analysis.Throttled if AWS asked
// for a pause, which it mostly does with a 400 and an error code.
func MarkThrottled(err error) error {
	throttled, header := false, http.Header{}
	if refused, ok := errors.AsType[smithy.APIError](err); ok {
		// CloudWatch's protocol puts a namespace and a # before the code.
		code := refused.ErrorCode()
		_, throttled = retry.DefaultThrottleErrorCodes[code[strings.LastIndex(code, "#")+1:]]
	}
	if refused, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && refused.Response != nil && refused.Response.Response != nil {
		throttled, header = throttled || egress.AsksForPause(refused.Response.Response), refused.Response.Header
	}
	if throttled {
		return egress.Throttle(header, err)
	}
	return err
}
