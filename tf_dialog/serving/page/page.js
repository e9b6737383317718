const LINE_BREAK = "\u2028"; // stands for a line break inside a message
const ROLES = { user: ["u", "Customer"], assistant: ["a", "Desk"], tool: ["f", "Fact"] };

const byId = (id) => document.getElementById(id);
const oneLine = (text) => text.replace(/\r\n?|\n/g, LINE_BREAK);
const model = fetch("model_name").then(async (name) => `v1/models/${encodeURIComponent(await name.json())}`);
const messages = [];
let asking = false;

// Text only ever goes into text nodes, so none of it is taken for markup.
function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

async function call(path, body) {
  const response = await fetch((await model) + path, body && { method: "POST", body: JSON.stringify(body) });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

async function predict(signature_name, instance) {
  return (await call(":predict", { signature_name, instances: [instance] })).predictions[0];
}

function question() {
  return {
    context: messages.map(({ text }) => oneLine(text)).join("\n"),
    roles: messages.map(({ role }) => ROLES[role][0]).join(""),
    prefix: oneLine(byId("assistant").value),
  };
}

// One call at a time: whatever is typed meanwhile is asked about as soon as it returns.
async function suggest() {
  if (asking) return;
  asking = true;
  byId("suggestions").ariaBusy = "true";
  try {
    let asked;
    while (JSON.stringify(asked) !== JSON.stringify(question())) {
      asked = question();
      show(messages.length ? await predict("suggest", asked) : { replies: [] });
    }
  } catch (error) {
    byId("suggestions").replaceChildren();
    byId("status").textContent = `The model did not answer: ${error.message}`;
  }
  asking = false;
  byId("suggestions").ariaBusy = "false";
}

function show({ replies, confidence, sources }) {
  const items = replies.flatMap((reply, i) => {
    const text = reply.replaceAll(LINE_BREAK, "\n");
    if (!text || !text.startsWith(byId("assistant").value)) return [];
    const button = element("button", text, element("small", `${Math.round(100 * confidence[i])}% · ${sources[i]}`));
    button.onclick = () => {
      byId("assistant").value = text;
      byId("assistant").focus();
    };
    return [element("li", button)];
  });
  byId("suggestions").replaceChildren(...items);
  byId("status").textContent = items.length || !messages.length ? "" : "No suggestion: the model is not sure enough.";
}

async function showKeyword() {
  const { context, roles } = question();
  const offered = "keywords_with_roles" in (await call("/metadata")).metadata.signature_def.signature_def;
  const keyword = offered && messages.length && (await predict("keywords_with_roles", { context, roles })).keywords[0];
  byId("keyword").textContent = keyword ? `Keyword: ${keyword}` : "";
}

function changed() {
  const items = messages.map(({ role, text }) =>
    Object.assign(element("li", element("small", ROLES[role][1]), text), { className: role, dir: "auto" }),
  );
  byId("conversation").replaceChildren(...items);
  byId("suggestions").replaceChildren();
  suggest();
  showKeyword().catch(() => byId("keyword").replaceChildren());
}

for (const form of document.forms) {
  const { role } = form.dataset;
  form.onsubmit = (event) => {
    event.preventDefault();
    if (!byId(role).value.trim()) return;
    messages.push({ role, text: byId(role).value });
    form.reset();
    byId(role === "assistant" ? "user" : "assistant").focus();
    changed();
  };
  byId(role).onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  };
}

byId("assistant").oninput = suggest;

byId("reset").onclick = () => {
  messages.length = 0;
  for (const form of document.forms) form.reset();
  byId("user").focus();
  changed();
};

document.onkeydown = (event) => {
  const button = event.altKey && byId("suggestions").children[event.code.replace("Digit", "") - 1]?.firstChild;
  if (!button) return;
  event.preventDefault();
  button.click();
};
