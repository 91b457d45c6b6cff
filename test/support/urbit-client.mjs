// Urbit's own client subscribes, and makes one good poke and one bad. It patches globals, so it has a process.
import { Urbit } from "@urbit/http-api"

const [url, code, poke] = process.argv.slice(2)
const { app, mark, json } = JSON.parse(poke)
const urbit = new Urbit(url, code)
// In 3.0.0 its own login throws on success, so that one step is not checked by it.
const login = await fetch(`${url}/~/login`, { method: "POST", body: `password=${code}` })
urbit.cookie = login.headers.get("set-cookie")
await urbit.getShipName()
const fact = new Promise(
  (event) => void urbit.subscribe({ app, path: "/v4", event }).then(() => urbit.poke({ app, mark, json }))
)
const seen = { ship: urbit.ship, fact: await fact }
const refusal = await new Promise(
  (onError) => void urbit.poke({ app, mark: "nonsense", json, onError }).catch(() => {})
)
process.stdout.write(JSON.stringify({ ...seen, refusal }), () => process.exit(0))
