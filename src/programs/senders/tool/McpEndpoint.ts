/** The face of the gateway's tools in the Model Context Protocol. It loads when an agent first connects. */
import type { IncomingMessage, ServerResponse } from "node:http"
import { Readable } from "node:stream"
import { pipeline } from "node:stream/promises"
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server"
import { callHeader } from "../../../layers/agents/acp/keeper/Protocol.js"
import { definitions, type InputOf, type ToolName } from "./Definitions.js"

/** Who makes a call. A keeper delivers a call again, with the same `callId`, if a gateway died before it answered. */
export interface CallOrigin {
  readonly callerId: string
  readonly callId: string | undefined
}

export type Handler<Name extends ToolName> = (
  origin: CallOrigin,
  input: InputOf<Name>
) => Promise<{ readonly text: string; readonly isError: boolean }>

export interface Tools {
  /** The names that a message's `to` may have. */
  readonly destinations: ReadonlyArray<string>
  /** A tool that has no handler is not offered. */
  readonly handlers: { readonly [Name in ToolName]?: Handler<Name> }
}

/** Serves one HTTP request that has been authorized as this caller's. */
export type Endpoint = (callerId: string, request: IncomingMessage, response: ServerResponse) => Promise<void>

export const makeEndpoint = (tools: Tools): Endpoint => {
  const defined = definitions(tools.destinations)
  const handler = createMcpHandler(({ authInfo }) => {
    const server = new McpServer({ name: "postrider", version: "1" })
    const origin = { callerId: authInfo?.clientId ?? "", callId: authInfo?.token || undefined }
    const serve =
      <Name extends ToolName>(handle: Handler<Name>) =>
      async (input: InputOf<Name>) => {
        const { text, isError } = await handle(origin, input)
        return { content: [{ type: "text" as const, text }], isError }
      }
    const { send_message, set_reaction, read_history } = tools.handlers
    const { set_reminder, list_reminders, cancel_reminder, set_timezone } = tools.handlers
    if (send_message) server.registerTool("send_message", defined.send_message, serve(send_message))
    if (set_reaction) server.registerTool("set_reaction", defined.set_reaction, serve(set_reaction))
    if (read_history) server.registerTool("read_history", defined.read_history, serve(read_history))
    if (set_reminder) server.registerTool("set_reminder", defined.set_reminder, serve(set_reminder))
    if (list_reminders) server.registerTool("list_reminders", defined.list_reminders, serve(list_reminders))
    if (cancel_reminder) server.registerTool("cancel_reminder", defined.cancel_reminder, serve(cancel_reminder))
    if (set_timezone) server.registerTool("set_timezone", defined.set_timezone, serve(set_timezone))
    return server
  })
  return async (callerId, request, response) => {
    const { method = "GET", headersDistinct } = request
    const answer = await handler.fetch(
      new Request("http://127.0.0.1/mcp", {
        method,
        headers: Object.entries(headersDistinct).map(([header, values = []]) => [header, values.join(", ")]),
        body: method === "POST" ? request : null,
        duplex: "half"
      }),
      { authInfo: { clientId: callerId, token: headersDistinct[callHeader]?.[0] ?? "", scopes: [] } }
    )
    response.writeHead(answer.status, Object.fromEntries(answer.headers))
    await pipeline(Readable.from(answer.body ?? []), response)
  }
}
