export async function main(event, callback) {
  const plain = event.title.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  const words = plain.match(/[a-z0-9]+/g);
  callback({ outputFields: { slug: words.join("-"), words: words.length } });
}
