/** The bar at the top of the page. */
import type { ComponentChildren } from "preact"

const themeKey = "postrider.theme"
const root = document.documentElement
root.dataset.theme = localStorage.getItem(themeKey) ?? ""

const switchTheme = () => {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches
  localStorage.setItem(themeKey, (root.dataset.theme = isDark ? "light" : "dark"))
}

export const Bar = ({ children, onSignOut }: { children?: ComponentChildren; onSignOut?: () => void }) => (
  <header class="bar">
    <h1>
      <svg viewBox="0 0 24 24" aria-hidden="true">
        <path d="M6 5h16l-4 14H2zl6 8 10-8" />
      </svg>
      Postrider
    </h1>
    {children}
    <button id="theme" type="button" class="quiet" title="Switch between light and dark" onClick={switchTheme}>
      Theme
    </button>
    {onSignOut && (
      <button type="button" class="quiet" onClick={onSignOut}>
        Sign out
      </button>
    )}
  </header>
)
