// Dark mode follows the system until the user chooses, and the choice is remembered.

const THEME_KEY = "profcol-theme";
const systemDarkness = matchMedia("(prefers-color-scheme: dark)");

/** @param {string} [choice] */
function rememberedTheme(choice) {
  try {
    if (choice) localStorage.setItem(THEME_KEY, choice);
    return localStorage.getItem(THEME_KEY);
  } catch {
    return choice; // a sandboxed page, such as a CI server's artifact, has no storage
  }
}

/**
 * Sets the theme, and returns the function that switches it.
 * @param {() => void} onChange
 */
export function followTheme(onChange) {
  const { dataset } = document.documentElement;
  /** @param {string} [choice] */
  const apply = (choice) => {
    dataset.theme = rememberedTheme(choice) ?? (systemDarkness.matches ? "dark" : "light");
    onChange();
  };
  systemDarkness.addEventListener("change", () => apply());
  apply();
  return () => apply(dataset.theme === "dark" ? "light" : "dark");
}
