/** `postrider/http`: the webhooks, the API and the console, as apps that a host's own server mounts. */

export * as Tracing from "./layers/tracing/Tracing.js"
export type { AppServices } from "./programs/http/AppServices.js"
export { GatewayApi } from "./programs/http/api/Api.js"
export { type GatewayAppOptions, gatewayApp } from "./programs/http/GatewayApp.js"
export { Metrics } from "./programs/http/Metrics.js"
export { signedHooks, webhooks } from "./programs/http/Webhooks.js"
