// Drives every route with the real JavaScript SDK, from a folder of photos: SDK_FILE PORT KEY.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

const [sdk, port, key] = process.argv.slice(2);
const { CompreFace } = await import(sdk);
const server = new CompreFace("http://127.0.0.1", port, { limit: 0, det_prob_threshold: 0.8, status: true });
const recognition = server.initFaceRecognitionService(key);
// Each of these objects keeps the address of its last call, so every call gets a new one.
const examples = () => recognition.getFaceCollection();
const subjects = () => recognition.getSubjects();

const path = (person, number) => `./s${person}/${number}.pgm`;
const base64 = (person, number) => readFileSync(path(person, number), "base64");
const best = async (photo) => (await recognition.recognize(photo, {})).result[0].subjects[0];
const code = (call) => call.then(assert.fail, (error) => error.response.data.code);

assert.deepEqual(await subjects().add("Ada"), { subject: "Ada" });
assert.equal(await code(subjects().add("ada")), 43);
const added = [];
for (const photo of [path(2, 1), path(2, 2), base64(2, 3), base64(2, 4), base64(2, 5)]) {
  added.push(await examples().add(photo, "ADA"));
}
await examples().add(base64(3, 1), "Bo");
assert.deepEqual(await subjects().list(), { subjects: ["Ada", "Bo"] });
assert.deepEqual((await examples().list()).faces.slice(0, 5), added);

const verification = server.initFaceVerificationService(key);
for (const form of [path, base64]) {
  assert.equal((await best(form(2, 6))).subject, "Ada");
  assert.equal((await server.initFaceDetectionService(key).detect(form(2, 6))).result.length, 1);
  for (const [person, isAda] of [
    [2, true],
    [20, false],
  ]) {
    const similarities = [
      (await best(form(person, 6))).similarity,
      (await examples().verify(form(person, 6), added[0].image_id)).result[0].similarity,
      (await verification.verify(form(2, 1), form(person, 6))).result[0].face_matches[0].similarity,
    ];
    assert.ok(
      similarities.every((one) => (isAda ? one >= 0.6 : one < 0.4)),
      String(similarities),
    );
  }
}

assert.deepEqual(await examples().delete(added[0].image_id), added[0]);
assert.deepEqual(
  await examples().delete_multiple_images(added.slice(0, 3).map((one) => one.image_id)),
  added.slice(1, 3),
);
assert.deepEqual(await subjects().rename("ada", "Ada L"), { updated: true });
assert.deepEqual(await examples().delete_all_subject("ada l"), { deleted: 2 });
assert.equal(await code(examples().delete_all()), 33);
assert.deepEqual(await subjects().list(), { subjects: ["Bo"] });
await subjects().add("Cy");
assert.deepEqual(await subjects().delete("Cy"), { subject: "Cy" });
assert.deepEqual(await subjects().deleteAll(), { deleted: 1 });
assert.equal(await code(server.initFaceRecognitionService("wrong").getSubjects().list()), 10);
console.log("every route answered");
