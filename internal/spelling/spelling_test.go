package spelling

import (
	"strings"
	"testing"
)

func TestNear(t *testing.T) {
	for want, pairs := range map[bool][]string{
		true: {
			"cdoe code", "kode code", "cod code", "ap app", "statusCode status_code", "Values values", "respnse_cde response_code",
			"http_request_total http_requests_total", "http_reqeusts_totl http_requests_total", "error.class errorClass",
		},
		false: {
			"node code", "data date", "id ip", "state status", "rx_errors_total tx_errors_total", "shop-a shop-b", "http_5xx http_2xx", "p95 p99",
			"job:rate5m job:rate1m", "internal external", "unsuccessful successful", "error_type error_code", "grpc_response_status response_status",
			"http_errors_total http_requests_total", "_ responses", "__ _a",
		},
	} {
		for _, pair := range pairs {
			if a, b, _ := strings.Cut(pair, " "); Near(a, b) != want || Near(b, a) != want {
				t.Errorf("Near(%q, %q) is not %t both ways", a, b, want)
			}
		}
	}
}

func TestMeant(t *testing.T) {
	known := []string{"errors", "error"}
	for written, want := range map[string]string{"error": "", "Error": "error", "errrors": "errors", "fault": ""} {
		if got := Meant(written, known); got != want {
			t.Errorf("Meant(%q) = %q, want %q", written, got, want)
		}
	}
}
