package providers_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestWeb(t *testing.T) {
	t.Parallel()
	huge := `"` + strings.Repeat("x", 10<<20) + `"`
	zipped := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		z := gzip.NewWriter(w)
		defer z.Close()
		fmt.Fprint(z, huge)
	}
	tests := map[string]struct {
		server           http.HandlerFunc
		path, conditions string
		want             outcome
	}{
		"the whole reply":                {reply(0, `{"ok":true}`), "", `successCondition: result.ok,`, outcome{successful, `{"ok":true}`, ""}},
		"the first match":                {reply(0, `{"a":[{"n":1},{"n":2}]}`), "{$.a[*].n}", `successCondition: result >= 1,`, outcome{successful, "1", ""}},
		"a path without braces":          {reply(0, `{"a":{"ok":false}}`), "$.a.ok", `failureCondition: result == false,`, outcome{failed, "false", ""}},
		"a bare path":                    {reply(0, `{"a":{"ok":true}}`), "a.ok", `successCondition: result,`, outcome{successful, "true", ""}},
		"text before the path":           {reply(0, `{"state":"bad"}`), " {$.state}\n", `failureCondition: result == "bad",`, outcome{phase: failed}},
		"a page that no path fits":       {reply(0, `<html>`), "{$.state}", `failureCondition: result == "bad",`, outcome{phase: errored, message: "no data"}},
		"nothing that a path fits":       {reply(0, ``), "{$.state}", `failureCondition: result == "bad",`, outcome{phase: errored, message: "no data"}},
		"text that passes beside a path": {reply(0, `OK`), "{$.state}", `successCondition: result == "OK",`, outcome{phase: successful}},
		"no match":                       {reply(0, `{"a":[]}`), "{$.a[*].n}", ``, outcome{phase: errored, message: "matches nothing"}},
		"a missing key":                  {reply(0, `{}`), "{$.a}", ``, outcome{phase: errored, message: "matches nothing"}},
		"a null":                         {reply(0, `{"a":null}`), "{$.a}", `failureCondition: result == false,`, outcome{phase: errored, message: "no data"}},
		"an empty list":                  {reply(0, `[]`), "", `successCondition: "all(result, .ok)",`, outcome{phase: errored, message: "no data"}},
		"text that passes":               {reply(0, `OK`), "", `successCondition: result == "OK",`, outcome{successful, "OK", ""}},
		"text that fails":                {reply(0, `down`), "", `successCondition: result == "OK",`, outcome{failed, "down", ""}},
		"an empty body is judged":        {reply(0, ``), "", `successCondition: result == "OK",`, outcome{phase: failed}},
		"a page in place of JSON":        {reply(0, `<html>`), "{$.ok}", `successCondition: result == true,`, outcome{phase: errored, message: "mismatched types"}},
		"NaN as text":                    {reply(0, `NaN`), "", `failureCondition: asFloat(result) > 1,`, outcome{phase: inconclusive}},
		"a status code alone":            {reply(http.StatusNoContent, ``), "", ``, outcome{phase: successful}},
		"a refusal":                      {reply(http.StatusBadGateway, `upstream down`), "", ``, outcome{phase: errored, message: "502 Bad Gateway: upstream down"}},
		"too large":                      {reply(0, huge), "", ``, outcome{phase: errored, message: "10 MiB"}},
		"too large, once unpacked":       {zipped, "", ``, outcome{phase: errored, message: "10 MiB"}},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			tt.want.check(t, measure(t, nil, `%s provider: {web: {url: %q, jsonPath: %q}}`, tt.conditions, serve(t, tt.server), tt.path))
		})
	}
	outcome{phase: errored, message: "web.timeoutSeconds"}.check(t, measure(t, nil, `provider: {web: {url: %q, timeoutSeconds: 1}}`, serve(t, hang)))
	outcome{phase: errored, message: "must start with http"}.check(t, measure(t, nil, `provider: {web: {url: checks/run}}`))
}

func TestWebArgsStayText(t *testing.T) {
	t.Parallel()
	const awkward = "a\", \"admin\": true, \"b\": \"{{args.token}}\n\\"
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		var body map[string]any
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil || len(body) != 1 || body["target"] != awkward {
			t.Errorf("got the body %q: %v", body, err)
		}
		if got := r.Header.Get("Content-Type") + " " + r.Header.Get("Authorization"); got != "application/json Bearer swordfish" {
			t.Errorf("got the headers %q", got)
		}
		reply(0, `{"summary":{"failed":0,"echo":"swordfish"}}`)(w, r)
	})
	spec := template(t, documented(t, "web"), "url", url, "service", awkward)

	outcome{successful, `{"echo":"*****","failed":0}`, ""}.check(t, execute(t, spec, secrets{"shop/checks": {"token": "swordfish\n"}}))

	status := execute(t, spec, secrets{"shop/checks": {"token": "swordfish\r\nX-Admin: true"}})
	outcome{phase: errored, message: `invalid header "Authorization"`}.check(t, status)
	checkHidden(t, status, "swordfish")
}

func TestWebRedirects(t *testing.T) {
	t.Parallel()
	echo := func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "key=%s auth=%t referer=%t", r.Header.Get("X-Key"), r.Header.Get("Authorization") != "", r.Referer() != "")
	}
	other := serve(t, echo)
	routes := http.NewServeMux()
	routes.HandleFunc("/echo", echo)
	routes.Handle("/same", http.RedirectHandler("/echo", http.StatusFound))
	routes.Handle("/other", http.RedirectHandler(other, http.StatusTemporaryRedirect))
	routes.Handle("/loop", http.RedirectHandler("/loop", http.StatusFound))
	url := serve(t, routes.ServeHTTP)

	const metric = `provider: {web: {url: "%s%s", %s headers: [{key: X-Key, value: k}], authentication: {basicAuth: {username: u, password: p}}}}`
	outcome{successful, "key=k auth=true referer=true", ""}.check(t, measure(t, nil, metric, url, "/same", ""))
	outcome{successful, "key= auth=false referer=false", ""}.check(t, measure(t, nil, metric, url, "/other", ""))
	outcome{phase: errored, message: "would send the request's body"}.check(t, measure(t, nil, metric, url, "/other", "method: POST, body: private,"))
	outcome{phase: errored, message: "10 redirects"}.check(t, measure(t, nil, metric, url, "/loop", ""))
}

func TestALoginPageDoesNotPass(t *testing.T) {
	t.Parallel()
	page := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<!DOCTYPE html><title>Welcome</title>") }
	secure := httptest.NewTLSServer(http.HandlerFunc(page))
	defer secure.Close()
	routes := http.NewServeMux()
	routes.HandleFunc("/", page)
	routes.HandleFunc("/slash/", page)
	routes.HandleFunc("/text", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "OK") })
	for path, to := range map[string]string{
		"/guarded": "/login?state=private", "/federated": serve(t, page) + "/federated", "/upgraded": secure.URL + "/upgraded/", "/moved": "/text",
	} {
		routes.Handle(path, http.RedirectHandler(to, http.StatusFound))
	}
	url := serve(t, routes.ServeHTTP)
	const metric = `%s provider: {web: {url: "%s%s", insecure: true}}`

	login := outcome{phase: inconclusive, message: url + "/login, an HTML page"}
	login.checkStricter(t, nil, metric, "", url, "/guarded")
	login.checkStricter(t, nil, metric, `failureCondition: result == "down",`, url, "/guarded")
	login.check(t, measure(t, nil, metric, `successCondition: result.ok,`, url, "/guarded"))
	outcome{phase: inconclusive, message: "/federated"}.checkStricter(t, nil, metric, "", url, "/federated")
	outcome{phase: successful}.check(t, measure(t, nil, metric, `successCondition: result contains "Welcome",`, url, "/guarded"))
	outcome{phase: failed}.check(t, measure(t, nil, metric, `failureCondition: result contains "Welcome",`, url, "/guarded"))
	for _, path := range []string{"", "/page", "/slash", "/upgraded", "/moved"} {
		outcome{phase: successful}.check(t, measure(t, nil, metric, "", url, path))
	}
}
