/** `postrider/http`: the webhooks, the API and the console, as apps that a host's own server mounts. */
export { Metrics } from "./layers/listeners/Metrics.js"
export * as Tracing from "./layers/listeners/Tracing.js"
export { GatewayApi } from "./programs/http/Api.js"
export { type GatewayAppOptions, gatewayApp } from "./programs/http/GatewayApp.js"
export { webhooks } from "./programs/http/Webhooks.js"
