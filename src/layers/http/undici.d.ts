// undici's index takes four times as long to load as its dispatchers, and replaces the host's global dispatcher.
declare module "undici/lib/dispatcher/agent.js" {
  export { Agent as default } from "undici"
}
declare module "undici/lib/dispatcher/proxy-agent.js" {
  export { ProxyAgent as default } from "undici"
}
