// The search runs in a worker, which browsers refuse to start for a page opened from a file.
// There, a hidden frame runs the worker's script instead.
if (location.protocol === "file:") {
  window.Worker = class {
    #frame = Object.assign(document.createElement("iframe"), { hidden: true });
    #loaded;

    constructor(src) {
      document.body.append(this.#frame);
      const scope = this.#frame.contentWindow;
      scope.postMessage = data => this.onmessage?.({ data: structuredClone(data) });
      this.#loaded = new Promise(resolve => {
        const script = Object.assign(document.createElement("script"), { src });
        script.onload = () => resolve(scope);
        script.onerror = event => this.onerror?.(event);
        scope.document.head.append(script);
      });
    }

    postMessage(data) {
      this.#loaded.then(scope => scope.onmessage({ data: scope.structuredClone(data) }));
    }

    terminate() {
      this.#frame.remove();
    }
  };
}
