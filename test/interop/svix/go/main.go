package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	svix "github.com/svix/svix-webhooks/go"
	"github.com/svix/svix-webhooks/go/models"
)

var (
	ctx   = context.Background()
	app   = os.Getenv("APP")
	since = time.Now().Add(-time.Hour)
	seen  = map[string]any{}
)

type delivery struct {
	Body    string
	Headers map[string]string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ptr[T any](value T) *T { return &value }

func see[T any](name string, value T) T {
	seen[name] = value
	return value
}

func connect(token string) *svix.Svix {
	return must(svix.New(token, &svix.SvixOptions{ServerUrl: must(url.Parse(os.Getenv("SERVER_URL")))}))
}

// settle waits until the server has nothing left to send, and gives the last delivery.
func settle() (last delivery) {
	connection := must(net.Dial("tcp", "127.0.0.1:"+os.Getenv("SETTLE_PORT")))
	defer connection.Close()
	must(0, json.NewDecoder(connection).Decode(&last))
	return last
}

func refusal[T any](_ T, err error) any {
	var refused *svix.Error
	if !errors.As(err, &refused) {
		return fmt.Sprint(err)
	}
	return map[string]any{"status": refused.Status(), "body": json.RawMessage(refused.Body())}
}

func verifies(secret, body string, given map[string]string) bool {
	headers := http.Header{}
	for name, value := range given {
		headers.Set(name, value)
	}
	return must(svix.NewWebhook(secret)).Verify([]byte(body), headers) == nil
}

func oddValues(client *svix.Svix) {
	must(0, client.Health.Get(ctx))
	message := models.MessageIn{EventType: "invoice.paid", Payload: map[string]any{}, EventId: ptr("order:1+a"), Channels: []string{"org:1+eu"}}
	must(client.Message.Create(ctx, app, message, nil))
	must(client.EventType.Update(ctx, "invoice.paid", models.EventTypeUpdate{Description: "go"}))
	filters := svix.MessageListOptions{EventTypes: &[]string{"raw", "list"}, After: &since, WithContent: ptr(true)}
	var payloads []any
	for _, each := range must(client.Message.List(ctx, app, &filters)).Data {
		payloads = append(payloads, each.Payload)
	}
	see("payloads", payloads)
	see("throttleRate", must(client.Endpoint.List(ctx, app, nil)).Data[0].ThrottleRate)
}

func applications(client *svix.Svix) {
	apps := client.Application
	other := models.ApplicationIn{Name: "Zoë", Uid: ptr("other"), Metadata: &map[string]string{"plan": "pro"}}
	see("app", must(apps.Create(ctx, other, nil)))
	see("appConflict", refusal(apps.Create(ctx, other, nil)))
	see("appAgain", must(apps.GetOrCreate(ctx, other, nil)))
	see("appPatched", must(apps.Patch(ctx, "other", models.ApplicationPatch{Name: ptr("Renamed")})))
	first := see("appPage1", must(apps.List(ctx, &svix.ApplicationListOptions{Limit: ptr[uint64](1)})))
	see("appPage2", must(apps.List(ctx, &svix.ApplicationListOptions{Limit: ptr[uint64](1), Iterator: first.Iterator})))
}

func eventTypes(client *svix.Svix) {
	types, schemas := client.EventType, map[string]any{"1": map[string]any{"type": "object"}}
	see("type", must(types.Create(ctx, models.EventTypeIn{Name: "invoice.paid", Description: "Paid", Schemas: &schemas}, nil)))
	must(types.Patch(ctx, "invoice.paid", models.EventTypePatch{Description: ptr("Settled")}))
	must(types.Create(ctx, models.EventTypeIn{Name: "old", Description: "Old"}, nil))
	must(0, types.Delete(ctx, "old", nil))
	see("typeArchived", must(types.Get(ctx, "old")))
	see("types", must(types.List(ctx, nil)))
}

func endpoints(client *svix.Svix) {
	calls := client.Endpoint
	endpoint := models.EndpointIn{Url: os.Getenv("RECEIVER_URL"), Uid: ptr("main"), Secret: ptr(os.Getenv("SECRET")), FilterTypes: []string{"invoice.paid"}}
	see("endpoint", must(calls.Create(ctx, app, endpoint, nil)))
	see("endpointInvalid", refusal(calls.Create(ctx, app, models.EndpointIn{Url: "ftp://127.0.0.1/"}, nil)))
	must(calls.Patch(ctx, app, "main", models.EndpointPatch{Description: ptr("Billing")}))
	see("endpointPatched", must(calls.Get(ctx, app, "main")))
	must(0, calls.UpdateHeaders(ctx, app, "main", models.EndpointHeadersIn{Headers: map[string]string{"x-team": "billing", "authorization": "Bearer t"}}))
	must(0, calls.PatchHeaders(ctx, app, "main", models.EndpointHeadersPatchIn{Headers: map[string]string{"x-region": "eu"}}))
	see("headers", must(calls.GetHeaders(ctx, app, "main")))
	see("secret", must(calls.GetSecret(ctx, app, "main")))
	must(0, calls.RotateSecret(ctx, app, "main", models.EndpointSecretRotateIn{}, nil))
	see("secretRotated", must(calls.GetSecret(ctx, app, "main")))
}

func messages(client *svix.Svix) {
	event := func(n int) models.MessageIn {
		return models.MessageIn{EventType: "invoice.paid", EventId: ptr(fmt.Sprint("order-", n)), Payload: map[string]any{"n": n, "name": "Zoë ☃"}}
	}
	for _, name := range []string{"message", "messageAgain"} {
		see(name, must(client.Message.Create(ctx, app, event(1), &svix.MessageCreateOptions{IdempotencyKey: ptr("once")})))
	}
	see("messageConflict", refusal(client.Message.Create(ctx, app, event(1), nil)))
	second := must(client.Message.Create(ctx, app, event(2), nil)).Id
	must(client.Message.Create(ctx, app, event(3), nil))
	see("messageRead", must(client.Message.Get(ctx, app, "order-2", &svix.MessageGetOptions{WithContent: ptr(true)})))
	first := see("messagePage1", must(client.Message.List(ctx, app, &svix.MessageListOptions{Limit: ptr[uint64](2)})))
	see("messagePage2", must(client.Message.List(ctx, app, &svix.MessageListOptions{Limit: ptr[uint64](2), Iterator: first.Iterator})))

	attempts := client.MessageAttempt
	settle()
	see("statsBefore", must(client.Endpoint.GetStats(ctx, app, "main", nil)))
	filter := svix.MessageAttemptListByEndpointOptions{Status: ptr(models.MESSAGESTATUS_FAIL)}
	failed := see("failedAttempts", must(attempts.ListByEndpoint(ctx, app, "main", &filter))).Data[0]
	see("attempt", must(attempts.Get(ctx, app, failed.MsgId, failed.Id, nil)))
	must(attempts.Resend(ctx, app, second, "main", nil))
	settle()
	see("attempts", must(attempts.ListByMsg(ctx, app, second, nil)))
	task := must(client.Endpoint.Recover(ctx, app, "main", models.RecoverIn{Since: since}, nil))
	last := settle()
	see("recovery", must(client.BackgroundTask.Get(ctx, task.Id)))
	see("statsAfter", must(client.Endpoint.GetStats(ctx, app, "main", nil)))
	see("attemptedMessages", must(attempts.ListAttemptedMessages(ctx, app, "main", nil)))
	see("attemptedEndpoints", must(attempts.ListAttemptedDestinations(ctx, app, second, nil)))

	old, rotated := os.Getenv("SECRET"), must(client.Endpoint.GetSecret(ctx, app, "main")).Key
	see("verified", []bool{verifies(old, last.Body, last.Headers), verifies(rotated, last.Body, last.Headers), verifies(rotated, last.Body+" ", last.Headers)})
}

func otherTokens(client *svix.Svix) {
	poller := connect(os.Getenv("POLLER_TOKEN")).Message.Poller
	first := see("poll1", must(poller.ConsumerPoll(ctx, app, "feed", "billing", &svix.MessagePollerConsumerPollOptions{Limit: ptr[uint64](2)})))
	see("poll2", must(poller.ConsumerPoll(ctx, app, "feed", "billing", &svix.MessagePollerConsumerPollOptions{Iterator: &first.Iterator})))

	customer := connect(see("portal", must(client.Authentication.AppPortalAccess(ctx, app, models.AppPortalAccessIn{}, nil))).Token)
	see("portalEndpoints", must(customer.Endpoint.List(ctx, app, nil)))
	see("portalElsewhere", refusal(customer.Endpoint.List(ctx, "other", nil)))
	must(0, customer.Authentication.Logout(ctx, nil))
	see("portalEnded", refusal(customer.Endpoint.List(ctx, app, nil)))
}

func environment(client *svix.Svix) {
	must(0, client.Environment.Import(ctx, models.EnvironmentIn{EventTypes: []models.EventTypeIn{{Name: "user.created", Description: "Imported"}}}, nil))
	see("environment", must(client.Environment.Export(ctx, nil)))
}

func statistics(client *svix.Svix) {
	usage := must(client.Statistics.AggregateAppStats(ctx, models.AppUsageStatsIn{Since: since, Until: since.Add(2 * time.Hour)}, nil))
	subscribed := must(client.Statistics.AggregateEventTypes(ctx))
	settle()
	see("usage", must(client.BackgroundTask.Get(ctx, usage.Id)))
	see("subscribed", must(client.BackgroundTask.Get(ctx, subscribed.Id)))
}

func deletions(client *svix.Svix) {
	must(0, client.Endpoint.Delete(ctx, app, "main"))
	see("endpointGone", refusal(client.Endpoint.Get(ctx, app, "main")))
	must(0, client.Application.Delete(ctx, "other"))
	see("appGone", refusal(client.Application.Get(ctx, "other")))
}

func main() {
	parts := map[string][]func(*svix.Svix){
		"odd-values":  {oddValues},
		"environment": {environment},
		"main-calls":  {applications, eventTypes, endpoints, messages, otherTokens, statistics, deletions},
	}
	for _, part := range parts[os.Args[1]] {
		part(connect(os.Getenv("TOKEN")))
	}
	must(0, json.NewEncoder(os.Stdout).Encode(seen))
}
