// Reruns a page that ended its script early, once the browser has rendered the player and the controls.

export default function ({ setTriggerValue }) {
  const timer = setInterval(() => {
    if (!document.querySelector(".bayescope-player") || document.querySelector("[data-testid=stSkeleton]")) return;
    clearInterval(timer);
    setTriggerValue("ready", true);
  }, 100);
}
