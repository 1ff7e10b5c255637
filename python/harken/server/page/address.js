// The page's state lives in its address, as #/PATH?PARAMETERS, so that Back and reloading keep it.

export function current() {
  const [path, query] = location.hash.slice(1).split("?");
  return [path || "/", new URLSearchParams(query)];
}

export function address(path, parameters = {}) {
  const query = `${new URLSearchParams(Object.entries(parameters).filter(([, value]) => value))}`;
  return `#${path}${query && "?"}${query}`;
}

// Changes the view's parameters without a new step in the history, and stays at the same place.
export function refine(changes) {
  const [path, parameters] = current();
  history.replaceState({ scroll: scrollY }, "", address(path, { ...Object.fromEntries(parameters), ...changes }));
  dispatchEvent(new HashChangeEvent("hashchange"));
}

export function debounced(action, milliseconds = 200) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}
