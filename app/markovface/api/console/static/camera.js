import { html } from "./dom.js";

/** The webcam, until `signal` ends it. */
export async function openCamera(signal) {
  if (!navigator.mediaDevices) throw new Error("Browsers only allow the webcam on localhost or over HTTPS.");
  const stream = await navigator.mediaDevices.getUserMedia({ video: { width: { ideal: 960 } } }).catch((error) => {
    throw new Error(`The webcam cannot be opened: ${error.message}`);
  });
  const stop = () => stream.getTracks().forEach((track) => track.stop());
  signal.addEventListener("abort", stop);
  if (signal.aborted) stop();
  signal.throwIfAborted();

  const video = Object.assign(html("video", { playsinline: true, "aria-label": "Webcam" }), { muted: true, srcObject: stream });
  await video.play();

  async function capture() {
    const canvas = html("canvas", { width: video.videoWidth, height: video.videoHeight });
    canvas.getContext("2d").drawImage(video, 0, 0);
    return new File([await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.92))], "webcam.jpg");
  }
  return { video, capture };
}
