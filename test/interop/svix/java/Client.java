import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.svix.Svix;
import com.svix.SvixHttpClient;
import com.svix.SvixOptions;
import com.svix.Utils;
import com.svix.Webhook;
import com.svix.api.*;
import com.svix.exceptions.ApiException;
import com.svix.exceptions.WebhookVerificationException;
import com.svix.models.*;
import java.io.IOException;
import java.net.Socket;
import java.net.URI;
import java.time.OffsetDateTime;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import okhttp3.Headers;
import okhttp3.HttpUrl;

public class Client {
    static final String APP = System.getenv("APP");
    static final OffsetDateTime SINCE = OffsetDateTime.now().minusHours(1);
    static final ObjectMapper JSON = Utils.getObjectMapper();
    static final Map<String, Object> seen = new HashMap<>();

    static <T> T see(String name, T value) {
        seen.put(name, value);
        return value;
    }

    static Svix connect(String token) {
        var options = new SvixOptions();
        options.setServerUrl(System.getenv("SERVER_URL"));
        return new Svix(token, options);
    }

    /** This client throws before it sends a POST or a PUT that has no body, to any server. Here those get an empty one. */
    static SvixHttpClient withBodies(Svix svix) {
        return new SvixHttpClient(HttpUrl.get(System.getenv("SERVER_URL")), Map.of(), List.of()) {
            @Override
            public <In, Out> Out executeRequest(String method, HttpUrl url, Headers headers, In body, Class<Out> reply)
                    throws ApiException, IOException {
                return svix.getHttpClient().executeRequest(method, url, headers, body == null ? Map.of() : body, reply);
            }
        };
    }

    /** Waits until the server has nothing left to send, and gives the last delivery. */
    static JsonNode settle() throws Exception {
        try (var connection = new Socket("127.0.0.1", Integer.parseInt(System.getenv("SETTLE_PORT")))) {
            return JSON.readTree(connection.getInputStream());
        }
    }

    static Object refusal(Callable<?> call) throws Exception {
        try {
            return call.call();
        } catch (ApiException error) {
            return Map.of("status", error.getCode(), "body", JSON.readTree(error.getResponseBody()));
        }
    }

    static boolean verifies(String secret, String body, JsonNode given) throws Exception {
        var headers = new HashMap<String, List<String>>();
        given.properties().forEach(header -> headers.put(header.getKey(), List.of(header.getValue().asText())));
        try {
            new Webhook(secret).verify(body, headers);
            return true;
        } catch (WebhookVerificationException error) {
            return false;
        }
    }

    static void oddValues(Svix svix) throws Exception {
        new Health(svix.getHttpClient()).get();
        svix.getMessage().create(APP, new MessageIn().eventType("invoice.paid").payload("{}").eventId("order:1+a").channels(Set.of("org:1+eu")));
        svix.getEventType().update("invoice.paid", new EventTypeUpdate().description("java"));
        var filters = new MessageListOptions();
        filters.setEventTypes(Set.of("raw", "list"));
        filters.setAfter(SINCE);
        filters.setWithContent(true);
        see("payloads", svix.getMessage().list(APP, filters).getData().stream().map(MessageOut::getPayload).toList());
        see("throttleRate", svix.getEndpoint().list(APP).getData().get(0).getThrottleRate());
    }

    static void applications(Application apps) throws Exception {
        var other = new ApplicationIn().name("Zoë").uid("other").metadata(Map.of("plan", "pro"));
        see("app", apps.create(other));
        see("appConflict", refusal(() -> apps.create(other)));
        see("appAgain", apps.getOrCreate(other));
        see("appPatched", apps.patch("other", new ApplicationPatch().name("Renamed")));
        var page = new ApplicationListOptions();
        page.setLimit(1L);
        page.setIterator(see("appPage1", apps.list(page)).getIterator());
        see("appPage2", apps.list(page));
    }

    static void eventTypes(EventType types) throws Exception {
        see("type", types.create(new EventTypeIn().name("invoice.paid").description("Paid").schemas(Map.of("1", Map.of("type", "object")))));
        types.patch("invoice.paid", new EventTypePatch().description("Settled"));
        types.create(new EventTypeIn().name("old").description("Old"));
        types.delete("old");
        see("typeArchived", types.get("old"));
        see("types", types.list());
    }

    static void endpoints(Endpoint calls) throws Exception {
        var url = URI.create(System.getenv("RECEIVER_URL"));
        see("endpoint", calls.create(APP, new EndpointIn().url(url).uid("main").secret(System.getenv("SECRET")).filterTypes(Set.of("invoice.paid"))));
        see("endpointInvalid", refusal(() -> calls.create(APP, new EndpointIn().url(URI.create("ftp://127.0.0.1/")))));
        calls.patch(APP, "main", new EndpointPatch().description("Billing"));
        see("endpointPatched", calls.get(APP, "main"));
        calls.updateHeaders(APP, "main", new EndpointHeadersIn().headers(Map.of("x-team", "billing", "authorization", "Bearer t")));
        calls.patchHeaders(APP, "main", new EndpointHeadersPatchIn().headers(Map.of("x-region", "eu")));
        see("headers", calls.getHeaders(APP, "main"));
        see("secret", calls.getSecret(APP, "main"));
        calls.rotateSecret(APP, "main", new EndpointSecretRotateIn());
        see("secretRotated", calls.getSecret(APP, "main"));
    }

    static MessageIn event(int n) {
        return new MessageIn().eventType("invoice.paid").eventId("order-" + n).payload("{\"n\":" + n + ",\"name\":\"Zoë ☃\"}");
    }

    static void messages(Svix svix) throws Exception {
        var messages = svix.getMessage();
        var once = new MessageCreateOptions();
        once.setIdempotencyKey("once");
        for (var name : List.of("message", "messageAgain")) see(name, messages.create(APP, event(1), once));
        see("messageConflict", refusal(() -> messages.create(APP, event(1))));
        var second = messages.create(APP, event(2)).getId();
        messages.create(APP, event(3));
        var content = new MessageGetOptions();
        content.setWithContent(true);
        see("messageRead", messages.get(APP, "order-2", content));
        var page = new MessageListOptions();
        page.setLimit(2L);
        page.setIterator(see("messagePage1", messages.list(APP, page)).getIterator());
        see("messagePage2", messages.list(APP, page));

        var attempts = svix.getMessageAttempt();
        settle();
        see("statsBefore", svix.getEndpoint().getStats(APP, "main"));
        var filter = new MessageAttemptListByEndpointOptions();
        filter.setStatus(MessageStatus.FAIL);
        var failed = see("failedAttempts", attempts.listByEndpoint(APP, "main", filter)).getData().get(0);
        see("attempt", attempts.get(APP, failed.getMsgId(), failed.getId()));
        new MessageAttempt(withBodies(svix)).resend(APP, second, "main");
        settle();
        see("attempts", attempts.listByMsg(APP, second));
        var task = svix.getEndpoint().recover(APP, "main", new RecoverIn().since(SINCE));
        var last = settle();
        see("recovery", svix.getBackgroundTask().get(task.getId()));
        see("statsAfter", svix.getEndpoint().getStats(APP, "main"));
        see("attemptedMessages", attempts.listAttemptedMessages(APP, "main"));
        see("attemptedEndpoints", attempts.listAttemptedDestinations(APP, second));

        String old = System.getenv("SECRET"), rotated = svix.getEndpoint().getSecret(APP, "main").getKey(), body = last.get("body").asText();
        var headers = last.get("headers");
        see("verified", List.of(verifies(old, body, headers), verifies(rotated, body, headers), verifies(rotated, body + " ", headers)));
    }

    static void otherTokens(Svix svix) throws Exception {
        var poller = connect(System.getenv("POLLER_TOKEN")).getMessage().getPoller();
        var page = new MessagePollerConsumerPollOptions();
        page.setLimit(2L);
        page.setIterator(see("poll1", poller.consumerPoll(APP, "feed", "billing", page)).getIterator());
        see("poll2", poller.consumerPoll(APP, "feed", "billing", page));

        var customer = connect(see("portal", svix.getAuthentication().appPortalAccess(APP, new AppPortalAccessIn())).getToken());
        see("portalEndpoints", customer.getEndpoint().list(APP));
        see("portalElsewhere", refusal(() -> customer.getEndpoint().list("other")));
        new Authentication(withBodies(customer)).logout();
        see("portalEnded", refusal(() -> customer.getEndpoint().list(APP)));
    }

    static void environment(Svix svix) throws Exception {
        var environment = new Environment(withBodies(svix));
        environment.import_(new EnvironmentIn().eventTypes(List.of(new EventTypeIn().name("user.created").description("Imported"))));
        see("environment", environment.export());
    }

    static void statistics(Svix svix) throws Exception {
        var usage = svix.getStatistics().aggregateAppStats(new AppUsageStatsIn().since(SINCE).until(SINCE.plusHours(2)));
        var subscribed = new Statistics(withBodies(svix)).aggregateEventTypes();
        settle();
        see("usage", svix.getBackgroundTask().get(usage.getId()));
        see("subscribed", svix.getBackgroundTask().get(subscribed.getId()));
    }

    static void deletions(Svix svix) throws Exception {
        svix.getEndpoint().delete(APP, "main");
        see("endpointGone", refusal(() -> svix.getEndpoint().get(APP, "main")));
        svix.getApplication().delete("other");
        see("appGone", refusal(() -> svix.getApplication().get("other")));
    }

    public static void main(String[] args) throws Exception {
        var svix = connect(System.getenv("TOKEN"));
        if (args[0].equals("odd-values")) {
            oddValues(svix);
        } else if (args[0].equals("environment")) {
            environment(svix);
        } else {
            applications(svix.getApplication());
            eventTypes(svix.getEventType());
            endpoints(svix.getEndpoint());
            messages(svix);
            otherTokens(svix);
            statistics(svix);
            deletions(svix);
        }
        JSON.writeValue(System.out, seen);
    }
}
