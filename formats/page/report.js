// A report in a file, which has its data in it.
import { byId } from "./dom.js";
import { Viewer } from "./viewer.js";

const embedded = byId("data", HTMLScriptElement);
new Viewer(embedded.dataset.view ?? "").show(JSON.parse(embedded.text));
