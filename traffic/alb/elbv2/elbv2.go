// Package elbv2 describes load balancers through the AWS SDK. It is apart from
// package alb so that only the controller links the SDK.
package elbv2

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
	"golang.org/x/time/rate"
	"k8s.io/utils/lru"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/awshttp"
	"github.com/sluice-rollouts/sluice/traffic/alb"
)

// DefaultResourceTag is the tag in which the AWS Load Balancer Controller
// records what a target group is for.
const DefaultResourceTag = "ingress.k8s.aws/resource"

const (
	// An account's Describe calls share a bucket of 40 that refills at 10 a
	// second. We leave half to the controller whose work we are waiting for.
	callsPerSecond = 5
	callBurst      = 20

	maxARNsPerTagCall = 20
	cacheSize         = 4096
)

// Cloud is an [alb.Cloud] on the Elastic Load Balancing API. It caches what
// never changes about a resource, and never rules or health.
type Cloud struct {
	api         *elb.Client
	resourceTag string
	// balancers maps DNS names to v1alpha1.AWSResourceRef, and groups maps ARNs
	// to alb.TargetGroup.
	balancers, groups *lru.Cache
}

var _ alb.Cloud = (*Cloud)(nil)

// New returns a Cloud. An empty resourceTag means [DefaultResourceTag].
func New(config aws.Config, resourceTag string) *Cloud {
	limiter := rate.NewLimiter(callsPerSecond, callBurst)
	pace := middleware.InitializeMiddlewareFunc("Pace",
		func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
			if err := limiter.Wait(ctx); err != nil {
				return middleware.InitializeOutput{}, middleware.Metadata{}, fmt.Errorf("pacing calls: %w", err)
			}
			return next.HandleInitialize(ctx, in)
		})
	api := elb.NewFromConfig(config, func(o *elb.Options) {
		// The router asks again, with a back-off that does not hold a worker.
		o.Retryer = aws.NopRetryer{}
		o.HTTPClient = awshttp.Client(o.HTTPClient)
		o.APIOptions = append(o.APIOptions, func(stack *middleware.Stack) error { return stack.Initialize.Add(pace, middleware.Before) })
	})
	return &Cloud{api: api, resourceTag: cmp.Or(resourceTag, DefaultResourceTag), balancers: lru.New(cacheSize), groups: lru.New(cacheSize)}
}

// LoadBalancer implements [alb.Cloud].
func (c *Cloud) LoadBalancer(ctx context.Context, dnsName string) (alb.LoadBalancer, error) {
	dnsName = strings.ToLower(dnsName)
	ref, err := c.find(ctx, dnsName)
	if err != nil {
		return alb.LoadBalancer{}, err
	}
	lb := alb.LoadBalancer{Ref: ref}
	if lb.Listeners, err = c.listeners(ctx, ref.ARN); err != nil {
		if errors.As(err, new(*types.LoadBalancerNotFoundException)) {
			c.balancers.Remove(dnsName)
		}
		return alb.LoadBalancer{}, err
	}
	if lb.Groups, err = c.groupsOf(ctx, lb); err != nil {
		return alb.LoadBalancer{}, err
	}
	return lb, nil
}

// Targets implements [alb.Cloud].
func (c *Cloud) Targets(ctx context.Context, groupARN string) ([]alb.Target, error) {
	out, err := c.api.DescribeTargetHealth(ctx, &elb.DescribeTargetHealthInput{TargetGroupArn: &groupARN})
	if err != nil {
		return nil, callError{"DescribeTargetHealth", err}
	}
	var targets []alb.Target
	for _, d := range out.TargetHealthDescriptions {
		if d.Target != nil && d.TargetHealth != nil {
			targets = append(targets, alb.Target{ID: aws.ToString(d.Target.Id), State: string(d.TargetHealth.State)})
		}
	}
	return targets, nil
}

func (c *Cloud) find(ctx context.Context, dnsName string) (v1alpha1.AWSResourceRef, error) {
	if ref, ok := cached[v1alpha1.AWSResourceRef](c.balancers, dnsName); ok {
		return ref, nil
	}
	pages := elb.NewDescribeLoadBalancersPaginator(c.api, &elb.DescribeLoadBalancersInput{})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return v1alpha1.AWSResourceRef{}, callError{"DescribeLoadBalancers", err}
		}
		for _, lb := range page.LoadBalancers {
			if strings.EqualFold(aws.ToString(lb.DNSName), dnsName) {
				// CloudWatch knows a load balancer as "app/name/id".
				_, fullName, _ := strings.Cut(aws.ToString(lb.LoadBalancerArn), ":loadbalancer/")
				ref := v1alpha1.AWSResourceRef{Name: aws.ToString(lb.LoadBalancerName), ARN: aws.ToString(lb.LoadBalancerArn), FullName: fullName}
				c.balancers.Add(dnsName, ref)
				return ref, nil
			}
		}
	}
	return v1alpha1.AWSResourceRef{}, fmt.Errorf("no load balancer in region %s has the DNS name %s", c.api.Options().Region, dnsName)
}

// groupsOf returns the target groups that lb's rules forward to.
func (c *Cloud) groupsOf(ctx context.Context, lb alb.LoadBalancer) ([]alb.TargetGroup, error) {
	var arns []string
	for _, listener := range lb.Listeners {
		for _, rule := range listener.Rules {
			for arn := range rule.Weights {
				arns = append(arns, arn)
			}
		}
	}
	slices.Sort(arns)
	arns = slices.Compact(arns)
	if slices.ContainsFunc(arns, func(arn string) bool { _, ok := c.groups.Get(arn); return !ok }) {
		if err := c.learnGroups(ctx, lb.Ref.ARN); err != nil {
			return nil, err
		}
	}
	var groups []alb.TargetGroup
	for _, arn := range arns {
		if group, ok := cached[alb.TargetGroup](c.groups, arn); ok {
			groups = append(groups, group)
		}
	}
	return groups, nil
}

// learnGroups caches the load balancer's target groups that are new to us.
func (c *Cloud) learnGroups(ctx context.Context, lbARN string) error {
	fresh := map[string]alb.TargetGroup{}
	var arns []string
	pages := elb.NewDescribeTargetGroupsPaginator(c.api, &elb.DescribeTargetGroupsInput{LoadBalancerArn: &lbARN})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return callError{"DescribeTargetGroups", err}
		}
		for _, g := range page.TargetGroups {
			arn := aws.ToString(g.TargetGroupArn)
			if _, known := c.groups.Get(arn); !known {
				// CloudWatch knows a target group as "targetgroup/name/id".
				ref := v1alpha1.AWSResourceRef{Name: aws.ToString(g.TargetGroupName), ARN: arn, FullName: arn[strings.LastIndexByte(arn, ':')+1:]}
				fresh[arn] = alb.TargetGroup{Ref: ref, Instances: g.TargetType == types.TargetTypeEnumInstance}
				arns = append(arns, arn)
			}
		}
	}
	for batch := range slices.Chunk(arns, maxARNsPerTagCall) {
		out, err := c.api.DescribeTags(ctx, &elb.DescribeTagsInput{ResourceArns: batch})
		if err != nil {
			return callError{"DescribeTags", err}
		}
		for _, d := range out.TagDescriptions {
			group := fresh[aws.ToString(d.ResourceArn)]
			for _, tag := range d.Tags {
				if aws.ToString(tag.Key) == c.resourceTag {
					group.ResourceID = aws.ToString(tag.Value)
				}
			}
			c.groups.Add(group.Ref.ARN, group)
		}
	}
	return nil
}

func cached[T any](cache *lru.Cache, key string) (T, bool) {
	value, _ := cache.Get(key)
	typed, ok := value.(T)
	return typed, ok
}

// A callError leaves out the SDK's request ID: the text goes into a Rollout's
// status, which would otherwise change with every attempt.
type callError struct {
	call string
	err  error
}

func (e callError) Error() string {
	if refusal, ok := errors.AsType[smithy.APIError](e.err); ok {
		return fmt.Sprintf("%s: %s: %s", e.call, refusal.ErrorCode(), refusal.ErrorMessage())
	}
	return fmt.Sprintf("%s: %v", e.call, e.err)
}

func (e callError) Unwrap() error { return e.err }
