// The operator's own page. It calls every hook of svix-react, and leaves their latest results in `window.hooks`.
import { createElement } from "react";
import { createRoot } from "react-dom/client";
import * as svix from "svix-react";

// Version 1.99 of the SDK reads this global at each request, and a browser has none.
globalThis.process ??= {};

function Hooks({ messageId }) {
  const attempts = svix.useMessageAttempts(messageId);
  window.hooks = {
    client: svix.useSvix().svix,
    endpoints: svix.useEndpoints({ limit: 1 }),
    endpoint: svix.useEndpoint("main"),
    secret: svix.useEndpointSecret("main"),
    headers: svix.useEndpointHeaders("main"),
    stats: svix.useEndpointStats("main"),
    endpointAttempts: svix.useEndpointMessageAttempts("main", { withMsg: true }),
    attemptedMessages: svix.useAttemptedMessages("main"),
    endpointFunctions: svix.useEndpointFunctions("main"),
    newEndpoint: svix.useNewEndpoint(),
    eventTypes: svix.useEventTypes(),
    messages: svix.useMessages(),
    message: svix.useMessage(messageId),
    messageEndpoints: svix.useMessageEndpoints(messageId),
    attempts,
    attemptFunctions: svix.useAttemptFunctions(attempts.data?.[0]),
  };
  return null;
}

const root = createRoot(document.querySelector("main"));
window.showHooks = ({ messageId, ...props }) =>
  root.render(createElement(svix.SvixProvider, props, createElement(Hooks, { messageId })));
window.showPortal = (props) => root.render(createElement(svix.AppPortal, props));
