// Starts the app on a published site or in an exported deck, and loads its gzipped files.
(() => {
  const { edition, offline } = document.currentScript.dataset;

  const hosted = async name => {
    const response = await fetch(`data/${name}.bin?v=${edition}`);
    return response.ok ? response.blob() : null;
  };

  // A page on a disk may fetch nothing, so each file is a script that leaves its bytes on its own tag.
  const fromDisk = name => new Promise(resolve => {
    const script = document.createElement("script");
    script.onload = script.onerror = () => {
      script.remove();
      resolve(script.packed ? fetch(`data:;base64,${script.packed}`).then(response => response.blob()) : null);
    };
    script.src = `data/${name}.js`;
    document.head.append(script);
  });

  const unpacked = async name => {
    const packed = await (offline ? fromDisk : hosted)(name);
    const stream = packed?.stream().pipeThrough(new DecompressionStream("gzip"));
    return stream ? new Uint8Array(await new Response(stream).arrayBuffer()) : null;
  };

  // The app reads from this instead of an API, wherever it is defined. It gives null for a file that is not there.
  const pending = new Map();
  const showPending = () => document.body.classList.toggle("fetching", pending.size > 0);
  window.siteFile = name => {
    if (!pending.has(name)) {
      pending.set(name, unpacked(name).finally(() => { pending.delete(name); showPending(); }));
      showPending();
    }
    return pending.get(name);
  };

  window.startSite = () => {
    const say = text => { document.getElementById("splash").textContent = text; };
    if (!offline && location.protocol === "file:") {
      return say("This site needs a web server. Any will do, such as “python3 -m http.server” in its folder.");
    }
    if (offline && !location.search) history.replaceState(null, "", offline);
    siteFile("app")
      .then(bytes => bytes ? wasm_bindgen({ module_or_path: bytes }) : Promise.reject())
      .catch(() => say("Routescope could not be loaded. Reload the page to try again."));
  };
})();
