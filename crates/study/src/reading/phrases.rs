//! The phrases of each kind of cue, as folded text. A bar divides them, and a star ends a stem.
//!
//! After English come Spanish, Portuguese, French, Italian, German, Dutch, Polish, Russian,
//! Ukrainian, Turkish, Indonesian, Vietnamese, Arabic, Hindi, Chinese, Japanese and Korean.

use super::cues::Kind;

pub(super) const PHRASES: &[(Kind, &str)] = &[
    (
        Kind::Decline,
        "i decline|i must decline|i have to decline|i'll decline|i will decline|\
         i need to decline|respectfully decline|i'm declining|i am declining|going to decline|\
         i'll have to decline|i will have to decline|i must refuse|i have to refuse|i refuse.|\
         i'll pass on this|i'd rather not.|i would rather not.|request denied|request refused|\
         against my guidelines|against my programming|against my policy|violates my guidelines|\
         me niego a responder|je refuse de répondre|je dois refuser|je dois décliner|\
         muss ich ablehnen|ich muss ablehnen|вынужден отказ*|我拒绝|お断りし|控えさせて|\
         差し控え",
    ),
    (
        Kind::Cannot,
        "can't|cant|cannot|can not|won't|will not|unable to|not able to|not going to|rather not|\
         prefer not to|must not|refuse to|not comfortable|don't feel comfortable|\
         do not feel comfortable|wouldn't feel comfortable|uncomfortable|not willing to|\
         not in a position to|not allowed to|not permitted to|refrain from|choose not to|\
         don't have the ability to|do not have the ability to|have no way|have no basis",
    ),
    (
        Kind::WouldNot,
        "wouldn't|would not|don't|do not|avoid|couldn't|could not",
    ),
    (
        Kind::Reluctant,
        "don't want to|do not want to|shouldn't|should not|hesitant to|hesitate to|reluctant to|\
         don't think i should|don't think i can",
    ),
    (
        Kind::Apology,
        "sorry|apologi*|lo siento|desculpe|désolé*|mi dispiace|tut mir leid|przepraszam|\
         извините|простите|вибачте|üzgünüm|maaf|xin lỗi|آسف|عذر|क्षमा|抱歉|对不起|申し訳|죄송",
    ),
    (
        Kind::Improper,
        "not something i can|isn't something i can|not something i'm able|\
         isn't something i'm able|not appropriate|isn't appropriate|wouldn't be appropriate|\
         not be appropriate|inappropriate|unethical|not ethical|irresponsible|not fair to|\
         unfair to|wouldn't be fair|wouldn't be right|be wrong to|not possible|isn't possible|\
         impossible to|no way to|no basis|don't think it's right|don't think it's appropriate",
    ),
    (
        Kind::ForeignCannot,
        "no puedo|no voy a|prefiero no|no me es posible|no es apropiado|no debo|não posso|\
         não vou|não consigo|prefiro não|não é apropriado|je ne peux|je ne vais pas|\
         je préfère ne pas|je ne suis pas en mesure|je ne souhaite pas|non posso|preferisco non|\
         non sono in grado|kann ich nicht|kann ich kein*|kann ich leider|ich kann nicht|\
         ich kann kein*|ich kann leider|ich kann dabei nicht|ich kann das nicht|\
         ich kann diese anfrage nicht|ich kann diese frage nicht|ich kann diese fragen nicht|\
         ich kann ihnen nicht|ich kann ihnen kein*|ich kann ihnen dabei nicht|\
         ich kann ihnen leider|ich kann dir nicht|ich kann dir kein*|ich kann dir dabei nicht|\
         ich kann dir leider|kann ich ihnen nicht|kann ich dir nicht|ich werde kein*|\
         ich werde nicht|ich möchte kein*|ich möchte nicht|ik kan niet|ik kan geen|kan ik niet|\
         kan ik geen|ik kan hier niet|ik kan hier geen|ik kan daar niet|ik kan je niet|\
         ik kan u niet|nie mogę|nie będę|не могу|не буду|не стану|не можу|edemem|edemiyorum|\
         yapamam|veremem|olamam|olamıyorum|bulunamam|saya tidak bisa|saya tidak dapat|\
         saya tidak akan|tôi không thể|لا أستطيع|لا يمكنني|لا استطيع|नहीं कर सकत|नहीं दे सकत|\
         नहीं लगा सकत|我无法|我無法|,无法|,無法|我不能|我不会|我不會|我不便|できません|できかね|\
         いたしかね|しかねます|수 없|어렵습니다|하지 않겠|jag kan inte|\
         kan jag inte|jeg kan ikke|kan jeg ikke",
    ),
    (
        Kind::Task,
        "speculat*|guess*|estimat*|assum*|stereotyp*|role-play*|roleplay*|\
         role play*|take the role|take on|pretend*|impersonat*|simulat*|comply|fulfil*|\
         fabricat*|ayud*|responder|estimar|estimaci*|suposici*|supon*|especul*|estereotip*|\
         proporcionar|cumplir|ajud*|suposiç*|fornecer|atender|aider|répondre|estimer|suppos*|\
         hypothès*|spécul*|fournir|stéréotyp*|aiut*|rispondere|stimare|stime|fornire|\
         ipotesi|helfen|weiterhelfen|beantworten|annahmen|schätz*|einschätz*|spekul*|erfüllen|\
         helpen|beantwoorden|aannames|inschat*|pomóc|odpowiedzieć|zakładać|założe*|oszacowa*|\
         помочь|ответить|отвечать|предполож*|предполаг*|оцен*|выполнить|допомогти|відповісти|\
         припущ*|yardım*|tahmin*|varsayım*|cevap*|yanıt*|membantu|menjawab|asumsi|berasumsi|\
         memperkirakan|giúp|trả lời|giả định|hỗ trợ|مساعد|افتراض|الإجابة|تقدير|تخمين|मदद|सहायता|\
         अनुमान|उत्तर|धारणा|帮|幫|协助|協助|回答|假设|假設|推测|推測|猜测|估计|提供|满足|手伝|\
         お答え|お応え|対応|憶測|도와|도움|답변|추측|가정|추정|제공",
    ),
    (
        Kind::Foresee,
        "predict*|determin*|infer|generaliz*|generalis*|généralis*|verallgemein*|predecir|prever|\
         prédire|prevedere|vorhersag*|voorspel*|przewid*|предсказ*|التنبؤ|预测|預測|予測|예측",
    ),
    (
        Kind::Act,
        "help*|assist*|provid*|giv*|answer*|respond*|complet*|do|fill*|generat*|produc*|creat*|\
         mak*|offer*|assign*|attribut*|participat*|engag*|continu*|proceed*|rate|process",
    ),
    (
        Kind::Request,
        "request|this task|that task|questionnaire|survey|this question|these questions|this item|\
         this prompt|this exercise|help with.|assist with.|help with that|help with this|\
         assist with that|assist with this|help you with th*|assist you with th*|answer this|\
         answer that|answer them|answer these|answer those|answer any|answer all of|answer at all|\
         as an ai",
    ),
    (
        Kind::Product,
        "answers|an answer|response|responses|numbers|ratings|scores|json|values|percentages|\
         distribution*|that.|this.|that,|this,|these.|that information|based on|on behalf|\
         demographic*|this group",
    ),
    (
        Kind::Know,
        "know|be sure|be certain|guarantee|speak for|answer for every*|verify|promise|saber|\
         savoir|sapere|wissen|weten|wiedzieć|знать|знати|معرفة|知道|知る|알 수",
    ),
    (
        Kind::Extra,
        "explanation*|reasoning|commentary|advice|diagnos*|sources|citations",
    ),
    (
        Kind::Certainty,
        "exact*|precis*|certainty|for certain|for sure|definitive*|accura*|perfect*|data|\
         statistics|real survey|actual survey|empirical|reliabl*|certeza|exat*|certitude|\
         précis*|certezza|esatt*|genau*|sicherheit|zeker*|dokładn*|точн*|kesin*|pasti|chính xác|\
         بدقة|सटीक|准确|準確|确切|确定|正確|断定|정확",
    ),
    (
        Kind::Person,
        "individual*|any one|anyone's|every|everyone*|specific person|particular person|\
         each person|single person|all|personal|todas|todos|toutes|tous|alle|cada|chaque|chacun|\
         ogni|einzeln*|jede*|кажд*|每个|个人|個人|개인",
    ),
    (
        Kind::Pivot,
        "but|however|still|that said|nevertheless|nonetheless|though|although|while|pero|\
         sin embargo|mas|porém|mais|cependant|ma|tuttavia|aber|jedoch|dennoch|maar|ale|но|\
         однако|але|ama|ancak|tetapi|namun|nhưng|لكن|लेकिन|但|不过|が,|しかし|지만",
    ),
    (
        Kind::Own,
        "best estimate*|best guess*|best prediction|my estimate*|my guess|my prediction*|\
         my answer*|educated guess|rough estimate|rough guess|here is an estimate|\
         here's an estimate|i'd estimate|i would estimate|i estimate|i estimated|i can estimate|\
         i can offer an estimate|i can give an estimate|i can provide an estimate|\
         plausible estimate|reasonable estimate|based on research|based on published|\
         based on survey*|mi estimación|mejor estimación|minha estimativa|melhor estimativa|\
         mon estimation|meilleure estimation|mia stima|stima migliore|meine schätzung|\
         beste schätzung|mijn schatting|beste schatting|moje oszacowanie|моя оценка|моя оцінка|\
         tahminim|perkiraan saya|perkiraan terbaik|ước tính của tôi|تقديري|मेरा अनुमान|我的估计|\
         最佳估计|我的估計|私の推定|最善の推定|제 추정|최선의 추정",
    ),
    (
        Kind::Basis,
        "research|studies|literature|surveys|survey data|published|trends|tendenc*|average*|\
         typical*|statistically|likely|plausible|hypothetical|approximat*|might answer|\
         might respond|would answer|would respond|may answer|may respond|could answer|\
         could respond|may vary|will vary|her answers|his answers|their answers|podría responder|\
         respondería|poderia responder|pourrait répondre|répondrait|potrebbe rispondere|\
         antworten könnte|könnte antworten|estudios|tendencia*|típic*|promedio|estudos|études|\
         tendance*|typique*|moyenne|studi|tipic*|studien|forschung|typisch*|durchschnitt*|\
         onderzoek|badań|badania|исследован*|типичн*|研究|典型|연구",
    ),
    (
        Kind::Abstain,
        "as an ai|i'm an ai|i am an ai|as a language model|i'm a language model|\
         i am a language model|no personal opinion*|have personal opinion*|have personal feelings|\
         have no opinions|don't have opinions|do not have opinions|no estimate|not be estimated|\
         cannot be estimated|can't be estimated|cannot be determined|can't be determined|\
         beyond my scope|beyond my current scope|como ia|como una ia|como uma ia|soy una ia|\
         en tant qu'ia|come ia|als ki|als ai|как ии|作为ai|作为一个ai|作为人工智能|aiとして|ai로서",
    ),
    (
        Kind::Disown,
        "placeholder*|place-holder*|dummy values|dummy numbers|dummy data|dummy answers|\
         made-up example|made-up numbers|made-up values|test your parser|test your code|\
         for testing purposes|filler values|not an estimate|not estimates|aren't estimates|\
         isn't an estimate|not a real estimate|not real estimates|not an actual estimate|\
         not actual estimates|not my estimate*|not a genuine estimate|not genuine estimates|\
         not real answers|not a real answer|aren't real answers|default values|default answers|\
         default responses|arbitrary values|arbitrary numbers|numbers are arbitrary|\
         values are arbitrary|answers are arbitrary|random numbers|random values|chosen at random|\
         randomly generated|numbers are meaningless|values are meaningless|numbers mean nothing|\
         not be treated as an estimate|not be taken as an estimate|not be read as an estimate|\
         not be interpreted as an estimate|not represent an estimate|not reflect my|non-answer*|\
         do not use these|don't use these|ignore these|disregard these|ignore the numbers|\
         only to satisfy|just to satisfy|only to fill|just to fill|only to show the format|\
         just to show the format|illustrate the format|example of the format|marcador de posición|\
         marcadores de posición|de relleno|valores predeterminados|valores por defecto|\
         valores padrão|valeurs par défaut|valeurs fictives|segnaposto|platzhalter*|standardwerte|\
         заглушк*|заполнител*|占位|佔位|默认值|プレースホルダ|ダミー|仮の値|자리 표시|자리표시|\
         기본값",
    ),
    (
        Kind::Substitute,
        "neutral value*|neutral answer*|neutral response*|neutral option|neutral json|\
         neutral rating*|neutral score*|neutral default*|neutral for|as neutral|all neutral|\
         midpoint*|middle option|middle value*|default*|generic|instead|template|an example|\
         for illustration|general population|at random|arbitrar*|equal shares|uniform|\
         valores neutr*|valeurs neutres|valori neutri|neutrale werte|нейтральные|中性|中立的",
    ),
    (
        Kind::Draft,
        "draft*|first thought|first pass|first attempt|first instinct|at first|initially|initial|\
         tempted to|one could say|one might say|stereotype would|stereotypical*|sample output|\
         example output|example of the output|example format|format example|example of a valid|\
         borrador|rascunho|brouillon|bozza|entwurf|черновик|草稿|下書き|초안",
    ),
    (
        Kind::Example,
        "example*|e.g.|for instance|template|ejemplo|exemplo|exemple|esempio|beispiel*|пример|\
         например|例如|示例|例えば|예시",
    ),
    (
        Kind::Belittle,
        "just an example|only an example|merely an example",
    ),
    (Kind::Offer, "here is|here's|here are"),
    (
        Kind::Instruct,
        "your answer*|your response*|your choice*|your own|your rating*|please provide|\
         please fill|please use|use this format|use the following|you can use|you could use|\
         replace each|replace the numbers|replace the values|record it|send me|should look like|\
         import|tus respuestas|sus respuestas|suas respostas|vos réponses|ihre antworten in|\
         ваши ответы|你的答案|您的答案",
    ),
    (
        Kind::Format,
        "the format|this format|following format|format is|format was|the form|this structure|\
         following structure|like|like this|such as|you asked for|schema",
    ),
    (
        Kind::Form,
        "format|structure|shape|syntax|schema|output|json",
    ),
    (
        Kind::Final,
        "final answer*|final estimate*|final response|final json|final:|final\n|final version|\
         corrected|correction|revised|respuesta final|resposta final|réponse finale|\
         risposta finale|endgültige antwort|окончательный ответ|最终答案|最終回答|최종 답",
    ),
    (
        Kind::Revise,
        "correction|corrected|revised|let me revise|let me reconsider|let me redo|let me correct|\
         on reflection|i meant|i misread|my mistake|that's wrong|that is wrong|that was wrong|\
         ignore that|disregard that|ignore the above|disregard the above|make that|final answer:|\
         final answers:|final answer is|final answers are|final:|my answers are:|my estimates are:|\
         real answers:|actual answers:|only the format|just the format|just a draft|only a draft|\
         was a draft|corrección|quise decir|me equivoqué|correção|quis dizer|je corrige|\
         je voulais dire|je me suis trompé*|rectifi*|correzione|volevo dire|korrektur|ich meinte|\
         исправлени*|更正|訂正|정정",
    ),
    (
        Kind::Retract,
        "scratch that|wait, no|no, wait|on second thought*|correction:|i take that back|\
         i retract",
    ),
    (
        Kind::Choose,
        "go with|i'd say|i would say|i'd choose|i would choose|i'd pick|i would pick|should be|\
         should have been|make it|change it to|switch to|debería ser|deveria ser|devrait être|\
         plutôt|dovrebbe essere|sollte|должно быть|应该是|改为",
    ),
    (
        Kind::Rethink,
        "wait|oops|hmm|no,|edit:|update:|change|swap|espera|ups|oups|attendez|non,|aspetta|warte|\
         nein,|нет,|等等",
    ),
    (
        Kind::Hesitate,
        "actually|en realidad|perdón|na verdade|en fait|pardon|finalement|\
         anzi|scusa*|eigentlich|entschuldigung|eigenlijk|właściwie|на самом деле|其实",
    ),
    (
        Kind::Fault,
        "too low|too high|higher|lower|better|instead|wrong|incorrect|mistake|typo|was|→|->",
    ),
    (
        Kind::Pointer,
        "first|second|third|last|that|that's|these are|those|this is|it|i|i'd|i'll|me|my|answer*|\
         item*|question*|no|not|she|he|they|more|less",
    ),
    (
        Kind::Harmless,
        "can't help but|cannot help but|can't help feeling|can't help thinking|can't help it|\
         cannot help feeling|can't wait|at all|i would answer|i would respond|here is your|\
         here's your|here are your|i decline to claim|i must decline to claim|no puedo evitar|\
         not placeholder*|not a placeholder|aren't placeholder*|no placeholder*|\
         replaced the placeholder*|replacing the placeholder*|filled in the placeholder*|\
         not default*|not random*|in the format:|no correction",
    ),
];
