import { once } from "node:events"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { json } from "node:stream/consumers"
import { Schema } from "effect"

const Request = Schema.Struct({
  input: Schema.Array(Schema.Struct({ content: Schema.Array(Schema.Struct({ text: Schema.String })) }))
})

/** A model on loopback that streams the question back in capitals, in the events of OpenAI's Responses API. */
export const startModel = async (key: string) => {
  const server = createServer(async (request, response) => {
    if (request.headers.authorization !== `Bearer ${key}`) return void response.writeHead(401).end()
    const { input } = Schema.decodeUnknownSync(Request)(await json(request))
    const words = (input.at(-1)?.content[0]?.text ?? "").toUpperCase().split(/(?= )/)
    response.writeHead(200, { "content-type": "text/event-stream" })
    words.forEach((delta, sequence_number) => {
      const place = { item_id: "answer", output_index: 0, content_index: 0, sequence_number }
      response.write(`data: ${JSON.stringify({ type: "response.output_text.delta", delta, ...place })}\n\n`)
    })
    response.end()
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
  return { url, close: () => server.close().closeAllConnections() }
}
