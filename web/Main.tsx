/** Signs in, and shows the console. */
import { render } from "preact"
import { useState } from "preact/hooks"
import { Router } from "wouter-preact"
import { ignoreSecondClicks } from "./Actions.js"
import { Bar } from "./Bar.js"
import { Console } from "./Console.js"
import { describe, get, hasToken, isUnauthorized, keepToken } from "./Gateway.js"
import { inFragment } from "./Place.js"

const SignIn = ({ firstProblem, onDone }: { firstProblem: string; onDone: () => void }) => {
  const [token, setToken] = useState("")
  const [problem, setProblem] = useState(firstProblem)
  const signIn = async (event: Event) => {
    event.preventDefault()
    const given = token.trim()
    try {
      await get("api/status", /^[!-~]+$/.test(given) ? given : "")
      keepToken(given)
      onDone()
    } catch (error) {
      setProblem(isUnauthorized(error) ? "That is not the token." : describe(error))
    }
  }
  return (
    <>
      <Bar />
      <form id="sign-in" class="card" onSubmit={signIn}>
        <h2>Sign in</h2>
        <p>
          Paste the gateway's token. <code>postrider serve</code> says where it is. By default it is in{" "}
          <code>~/.postrider/state.db.token</code>.
        </p>
        <div class="field">
          <input
            type="password"
            aria-label="Token"
            autocomplete="off"
            autofocus
            required
            onInput={(event) => setToken(event.currentTarget.value)}
          />
          <button class="primary">Sign in</button>
        </div>
        <p class="trouble" role="alert">
          {problem || undefined}
        </p>
      </form>
    </>
  )
}

const App = ({ problem }: { problem: string }) => {
  const [isSignedIn, setIsSignedIn] = useState(hasToken)
  if (!isSignedIn) return <SignIn firstProblem={problem} onDone={() => setIsSignedIn(true)} />
  return (
    <Router {...inFragment}>
      <Console />
    </Router>
  )
}

const loginCode = () => /^#login=(.+)/.exec(location.hash)?.[1]

/** Trades the code of a sign-in link for the token. */
const followLink = async (code: string) => {
  history.replaceState(null, "", location.pathname)
  const login = await get<{ token: string }>("login", code).catch(() => undefined)
  if (login) keepToken(login.token)
}

const code = loginCode()
if (code) await followLink(code)
// A sign-in link that is opened in this tab changes only the fragment.
addEventListener("hashchange", () => loginCode() && location.reload())
ignoreSecondClicks()
render(
  <App problem={code ? "That link has been used, or is too old." : ""} />,
  document.getElementById("app") ?? document.body
)
