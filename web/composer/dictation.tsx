import { Mic } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { IconButton } from "../ui/button.tsx";
import { showToast } from "../ui/toasts.tsx";
import { changeDraft, draftOf } from "./draft.ts";

/** TypeScript describes only the events of the Web Speech API, so the rest is declared here. */
interface Recognition {
  continuous: boolean;
  lang: string;
  onresult: (event: SpeechRecognitionEvent) => void;
  onerror: (event: SpeechRecognitionErrorEvent) => void;
  onend: (() => void) | null;
  start: () => void;
  stop: () => void;
}

const speech = window as Partial<Record<"SpeechRecognition" | "webkitSpeechRecognition", new () => Recognition>>;
const Recognizer = speech.SpeechRecognition ?? speech.webkitSpeechRecognition;

export function DictationButton({ chatId }: { chatId: string }): ReactNode {
  const [isListening, setListening] = useState(false);
  useEffect(() => {
    if (!isListening || !Recognizer) return;
    const recognition = new Recognizer();
    recognition.continuous = true;
    recognition.lang = navigator.language;
    recognition.onresult = ({ results, resultIndex }) => {
      const heard = Array.from(results, (result) => result[0]?.transcript.trim()).slice(resultIndex);
      changeDraft(chatId, { text: [draftOf(chatId).text.replace(/ $/, ""), ...heard].filter(Boolean).join(" ") });
    };
    recognition.onerror = ({ error }) => {
      if (error === "no-speech" || error === "aborted") return;
      showToast({
        text: `Dictation failed (${error}).`,
        remedy: "Allow this site the microphone, and check the network.",
      });
    };
    recognition.onend = () => setListening(false);
    recognition.start();
    return () => {
      recognition.onend = null;
      recognition.stop();
    };
  }, [isListening, chatId]);

  return (
    Recognizer && (
      <IconButton icon={Mic} label="Dictate" aria-pressed={isListening} onClick={() => setListening(!isListening)} />
    )
  );
}
