const { LanguageClient } = require("vscode-languageclient/node");

exports.activate = (context) => {
  const server = { command: "sutra", args: ["lsp"] };
  const client = new LanguageClient("Sutra", server, { documentSelector: [{ language: "sutra" }] });
  context.subscriptions.push(client);
  return client.start();
};
