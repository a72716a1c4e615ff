package loadbalancer_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/google/go-cmp/cmp"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/test/internal/loadbalancer"
	"github.com/sluice-rollouts/sluice/traffic/alb"
	"github.com/sluice-rollouts/sluice/traffic/alb/elbv2"
)

// These tests run package elbv2, and so the real SDK, against the stand-in.

const (
	arn     = "arn:aws:elasticloadbalancing:eu-west-1:000000000000:"
	dnsName = "shop.elb.invalid"
)

func groupARN(n int) string { return fmt.Sprintf("%stargetgroup/group-%02d/1", arn, n) }

// account has a load balancer with a rule for each of n groups on its third
// listener, behind two other load balancers.
func account(id string, groups int) loadbalancer.Account {
	lb := loadbalancer.LoadBalancer{ARN: arn + "loadbalancer/app/shop/" + id, Name: "shop", DNSName: strings.ToUpper(dnsName)}
	https := loadbalancer.Listener{ARN: "https", Port: 443}
	for n := range groups {
		lb.Groups = append(lb.Groups, loadbalancer.TargetGroup{
			ARN: groupARN(n), Name: fmt.Sprintf("group-%02d", n), TargetType: "instance",
			Tags:    []loadbalancer.Tag{{Key: "team", Value: "storefront"}, {Key: "resource", Value: fmt.Sprint("id-", n)}},
			Targets: []loadbalancer.Target{{ID: "i-1", State: "healthy"}, {ID: "i-2", State: "draining"}},
		})
		https.Rules = append(https.Rules, loadbalancer.Rule{
			Priority: fmt.Sprint(n + 1),
			Conditions: []loadbalancer.Condition{
				{Field: "host-header", Host: &loadbalancer.Values{Values: []string{"shop.example.com"}}},
				{Field: "path-pattern", Path: &loadbalancer.Values{Values: []string{"/*"}}},
				{Field: "http-header", Header: &loadbalancer.Values{HeaderName: "x-canary", Values: []string{"<yes>"}}},
			},
			Action: loadbalancer.Action{Type: "forward", Forward: []loadbalancer.Weight{{ARN: groupARN(n), Weight: int64(n)}}},
		})
	}
	redirect := []loadbalancer.Rule{{Priority: "default", Action: loadbalancer.Action{Type: "redirect"}}}
	lb.Listeners = []loadbalancer.Listener{{ARN: "http", Port: 80, Rules: redirect}, {ARN: "spare", Port: 8080}, https}
	return loadbalancer.Account{{ARN: "first"}, {ARN: "second"}, lb}
}

func start(t *testing.T, pageSize, groups int) (*loadbalancer.API, *elbv2.Cloud) {
	api, config := configure(t, pageSize, groups)
	return api, elbv2.New(config, "resource")
}

func configure(t *testing.T, pageSize, groups int) (*loadbalancer.API, aws.Config) {
	t.Parallel()
	api := loadbalancer.StartAPI(pageSize)
	t.Cleanup(api.Close)
	api.Set(account("1", groups))
	credentials := aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
		return aws.Credentials{AccessKeyID: "stand-in", SecretAccessKey: "stand-in"}, nil
	})
	return api, aws.Config{Region: loadbalancer.Region, Credentials: credentials, BaseEndpoint: &api.URL}
}

func describe(t *testing.T, cloud *elbv2.Cloud) alb.LoadBalancer {
	t.Helper()
	lb, err := cloud.LoadBalancer(t.Context(), dnsName)
	if err != nil {
		t.Fatal(err)
	}
	return lb
}

func TestEveryListIsPaged(t *testing.T) {
	_, cloud := start(t, 2, 3)
	want := alb.LoadBalancer{
		Ref:       v1alpha1.AWSResourceRef{Name: "shop", ARN: arn + "loadbalancer/app/shop/1", FullName: "app/shop/1"},
		Listeners: []alb.Listener{{Port: 80}, {Port: 8080}, {Port: 443}},
	}
	for n := range 3 {
		name := fmt.Sprintf("group-%02d", n)
		ref := v1alpha1.AWSResourceRef{Name: name, ARN: groupARN(n), FullName: "targetgroup/" + name + "/1"}
		want.Groups = append(want.Groups, alb.TargetGroup{Ref: ref, ResourceID: fmt.Sprint("id-", n), Instances: true})
		want.Listeners[2].Rules = append(want.Listeners[2].Rules, alb.Rule{
			Priority: fmt.Sprint(n + 1), Hosts: []string{"shop.example.com"}, Paths: []string{"/*"},
			Headers: []alb.HeaderCondition{{Name: "x-canary", Values: []string{"<yes>"}}}, Conditional: true,
			Weights: map[string]int32{groupARN(n): int32(n)},
		})
	}
	if diff := cmp.Diff(want, describe(t, cloud)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	targets, err := cloud.Targets(t.Context(), groupARN(0))
	if diff := cmp.Diff([]alb.Target{{ID: "i-1", State: "healthy"}, {ID: "i-2", State: "draining"}}, targets); err != nil || diff != "" {
		t.Errorf("Targets() = %v (-want +got):\n%s", err, diff)
	}
}

func TestOnlyWhatNeverChangesIsCached(t *testing.T) {
	api, cloud := start(t, 100, 45)
	describe(t, cloud)
	describe(t, cloud)
	api.Set(account("1", 46))
	if groups := describe(t, cloud).Groups; len(groups) != 46 || groups[45].ResourceID != "id-45" {
		t.Errorf("the groups are %v", groups)
	}
	// 45 groups take three calls for tags, and the new one a fourth.
	for action, want := range map[string]int{"DescribeLoadBalancers": 1, "DescribeTargetGroups": 2, "DescribeTags": 4, "DescribeRules": 9} {
		if got := api.Calls(action); got != want {
			t.Errorf("%s was called %d times, want %d", action, got, want)
		}
	}
}

func TestAReplacedLoadBalancerIsFoundAgain(t *testing.T) {
	api, cloud := start(t, 100, 1)
	describe(t, cloud)
	api.Set(account("2", 1))
	if _, err := cloud.LoadBalancer(t.Context(), dnsName); err == nil {
		t.Error("the old load balancer was described")
	}
	if got := describe(t, cloud).Ref.FullName; got != "app/shop/2" {
		t.Errorf("found %s", got)
	}
}

func TestErrorsAreFitForAStatus(t *testing.T) {
	api, cloud := start(t, 100, 1)
	_, missing := cloud.LoadBalancer(t.Context(), "other.elb.invalid")
	api.Throttle(true)
	_, throttled := cloud.LoadBalancer(t.Context(), dnsName)
	for want, got := range map[string]error{
		"no load balancer in region eu-west-1 has the DNS name other.elb.invalid": missing,
		"DescribeLoadBalancers: Throttling: Rate exceeded":                        throttled,
	} {
		if fmt.Sprint(got) != want {
			t.Errorf("error = %v, want %s", got, want)
		}
	}
}

// net/http reads a request's body once more to see that it has ended, perhaps
// after the reply has begun, and drops the connection if that fails.
func TestARequestEndsCleanlyAfterItsReplyHasBegun(t *testing.T) {
	_, config := configure(t, 100, 1)
	var body io.Reader
	config.HTTPClient = smithyhttp.ClientDoFunc(func(r *http.Request) (*http.Response, error) {
		body = r.Body
		return http.DefaultClient.Do(r)
	})
	describe(t, elbv2.New(config, "resource"))
	if n, err := io.Copy(io.Discard, body); n != 0 || err != nil {
		t.Errorf("the body had %d bytes more, and the error %v", n, err)
	}
}
