// Package awshttp keeps the AWS SDK from cutting off the replies to its requests.
//
// The SDK closes a request's body once the reply's header has come. net/http may
// have yet to check that the body has ended, which it does by WriteTo if it can.
// A closed body's WriteTo fails, and the connection is dropped in mid-reply. Its
// Read just ends. Only a client that does not retry would notice.
package awshttp

import (
	"io"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// Client returns one that gives next bodies with no WriteTo.
func Client(next aws.HTTPClient) aws.HTTPClient {
	return smithyhttp.ClientDoFunc(func(r *http.Request) (*http.Response, error) {
		if _, ok := r.Body.(io.WriterTo); ok && r.Body != http.NoBody {
			r.Body = struct{ io.ReadCloser }{r.Body}
		}
		return next.Do(r)
	})
}
