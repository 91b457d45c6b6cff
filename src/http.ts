/** `postrider/http`: the webhooks, the API and the console, as apps that a host's own server mounts. */

export * as Tracing from "./layers/tracing/Tracing.js"
export { GatewayApi } from "./programs/http/Api.js"
export type { AppServices } from "./programs/http/AppServices.js"
export { type GatewayAppOptions, gatewayApp } from "./programs/http/GatewayApp.js"
export { Metrics } from "./programs/http/Metrics.js"
export { signedHooks, webhooks } from "./programs/http/Webhooks.js"
