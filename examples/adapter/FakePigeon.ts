import { once } from "node:events"
import { createServer, type IncomingMessage } from "node:http"
import { json } from "node:stream/consumers"
import * as Schema from "effect/Schema"

const isPost = Schema.is(Schema.Struct({ text: Schema.NonEmptyString.pipe(Schema.maxLength(500)), key: Schema.String }))

/** Pigeon on loopback, with one chat. It refuses all that the real one would. */
export const startFakePigeon = async () => {
  const notes: Array<{ id: string; chat: string; from: string; text: string; key: string | undefined }> = []
  const account = { token: "pigeon-token-1", isThrottled: false }
  const post = (from: string, text: string, key?: string) => {
    notes.push({ id: String(notes.length + 1), chat: "ann", from, text, key })
    return notes.at(-1)
  }

  const answer = async (request: IncomingMessage): Promise<[status: number, body?: unknown]> => {
    const { pathname, searchParams } = new URL(request.url ?? "", "http://pigeon")
    if (request.headers.authorization !== `Bearer ${account.token}`) return [401]
    if (pathname === "/me") return [200, { id: "bot" }]
    if (pathname === "/inbox") return [200, { notes: notes.slice(Number(searchParams.get("after"))) }]
    if (pathname !== "/chats/ann/notes") return [404]
    if (account.isThrottled) return [429]
    const body = await json(request).catch(() => undefined)
    if (!isPost(body)) return [400]
    return [200, notes.find(({ key }) => key === body.key) ?? post("bot", body.text, body.key)]
  }

  const server = createServer(async (request, response) => {
    const [status, body = {}] = await answer(request)
    response.writeHead(status, status === 429 ? { "retry-after": "2" } : {}).end(JSON.stringify(body))
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  const { port } = Schema.decodeUnknownSync(Schema.Struct({ port: Schema.Number }))(server.address())
  const close = async () => server.close().closeAllConnections()
  return { url: `http://127.0.0.1:${port}`, account, notes, post, close }
}
