from playwright.sync_api import expect

from bayes_core.data.text import planted_words
from bayes_core.data.text.generators import THEMES

TRUE_TOPICS = [set(words.split()) for words in list(THEMES.values())[:4]]


def read_topic_words(app):
    return [row["Likeliest words"].split(", ") for row in app.wait_until_idle().read_table("Topics")]


def test_upload_recovers_true_topics_and_clicked_word_becomes_stop_word(app):
    frame = planted_words(n_documents=300, n_topics=4).frame
    frame["text"] = "The " + frame["text"].str.replace(" ", ", and the ") + "."
    frame.loc[7, "text"] = "And then?"
    app.open_page("lda", n_documents=50, n_components=4, max_iter=200)
    with app.expect_new_run():
        app.upload_files({"essays.csv": frame.rename(columns={"text": "Essay"}).to_csv(index_label="id").encode()})
    app.assert_frames_advance()
    topics = read_topic_words(app)
    assert len(topics) == 4
    assert all(any(set(words) <= theme for words in topics) for theme in TRUE_TOPICS)
    expect(app.tab_panel).to_contain_text("No words left after cleaning: 1 row left out")

    app.seek_to(-1)
    with app.expect_new_run():
        app.player.get_by_role("button", name="planet", exact=True).click()
    expect(app.sidebar.get_by_role("textbox", name="Your stop words")).to_have_value("planet")
    assert not any("planet" in words for words in read_topic_words(app))
    assert "planet" not in app.page.url


def test_japanese_text_files_give_japanese_topics(app):
    sentences = ("水と川と魚について書きます。", "税と予算と銀行について書きます。")
    app.open_page("lda", n_documents=50, max_iter=100)
    with app.expect_new_run():
        app.upload_files({f"{index}.txt": (sentences[index % 2] * 5).encode("cp932") for index in range(20)})
    top_words = [set(words[:3]) for words in read_topic_words(app)]
    assert len(top_words) == 3  # the default K for so few documents
    assert {"水", "川", "魚"} in top_words
    assert {"税", "予算", "銀行"} in top_words


def test_bars_frames_change_and_half_steps_show_descriptions(app):
    app.open_page("lda", generator="bars", methods="gibbs", half_steps="on", max_iter=30).wait_until_idle()
    app.seek_to(1)
    initial_image = app.get_canvas_image()
    expect(app.player).to_contain_text("The topics stood still")
    app.seek_to(-1)
    assert app.get_canvas_image() != initial_image


def test_words_share_one_tab_stop_with_arrow_key_navigation(app):
    app.open_page("lda", n_documents=100, max_iter=50).wait_until_idle()
    app.seek_to(-1)
    keyboard, focused = app.page.keyboard, app.player.locator(".word:focus")
    second_topic = read_topic_words(app)[1]
    app.player.locator(".panel.main").get_by_role("button", name="SVG").focus()
    for key in ("Tab", "ArrowUp", "ArrowRight", "ArrowDown", "ArrowDown", "ArrowUp"):
        keyboard.press(key)
    word = focused.inner_text()
    assert word in second_topic
    assert focused.evaluate("word => word.style.transform") == "translateY(100%)"  # second in its list
    expect(app.player.locator(".word[tabindex='0']")).to_have_text([word])

    with app.expect_new_run():
        keyboard.press("Enter")
    expect(app.sidebar.get_by_role("textbox", name="Your stop words")).to_have_value(word)
    app.wait_until_idle()
    expect(focused).to_have_count(1)
    expect(focused).not_to_have_text(word)


def test_each_coloured_word_shows_its_topic_number(app):
    app.open_page("lda", n_documents=100, max_iter=50).wait_until_idle()
    app.seek_to(-1)
    pairs = app.player.locator(".passage > span:not([data-colour='-1'])").evaluate_all(
        "words => words.map(word => [+word.dataset.colour + 1, +word.querySelector('sub').textContent])"
    )
    assert len({colour for colour, _ in pairs}) > 1
    assert all(colour == label for colour, label in pairs)


def test_stop_word_continues_the_topics_and_the_link_reproduces_them(app):
    app.open_page("lda", source="example", example="survey", max_iter=60)
    before = read_topic_words(app)
    assert min(app.read_column("Topics", "Stability")) >= 0.75
    app.seek_to(-1)
    with app.expect_new_run():
        app.player.get_by_role("button", name=before[0][0], exact=True).first.click()
    after = read_topic_words(app)
    expect(app.tab_panel).to_contain_text("This fit continues from the topics")
    assert all(len(set(old) & set(new)) >= 7 for old, new in zip(before, after, strict=True))
    table = app.read_table("Topics")
    app.reload_page()
    assert app.wait_until_idle().read_table("Topics") == table
    with app.expect_new_run():
        app.click_button("Start afresh")
    assert "start_words" not in app.wait_until_idle().get_query()


def test_unstable_topics_are_marked_and_the_verdict_button_finds_a_stable_count(app):
    frame = planted_words(n_documents=60, n_topics=3).frame
    app.open_page("lda", n_documents=20, max_iter=100)
    with app.expect_new_run():
        app.upload_files({"notes.csv": frame.to_csv(index_label="id").encode()})
    app.move_slider("Topics to fit (K)", 5)
    expect(app.wait_until_idle().tab_panel).to_contain_text("marked unstable")
    n_marked = sum("(unstable)" in row["Topic"] for row in app.read_table("Topics"))
    expect(app.player.locator(".card .name", has_text="(unstable)")).to_have_count(n_marked)
    with app.expect_new_run():
        app.click_button("Look for a better number of topics")
    expect(app.wait_until_idle().tab_panel).to_contain_text("Every topic is stable.")
    assert len(app.read_table("Topics")) == 3


def test_words_never_overlap_while_their_ranks_change(app):
    app.open_page("lda", n_documents=100, max_iter=50, init="random").wait_until_idle()
    app.click_button("Restart")
    overlap_count = app.player.evaluate(
        """async (player) => {
          let count = 0;
          for (let frame = 0; frame < 60; frame++) {
            await new Promise(requestAnimationFrame);
            for (const list of player.querySelectorAll(".list")) {
              const boxes = [...list.children].map((word) => word.getBoundingClientRect()).sort((a, b) => a.y - b.y);
              count += boxes.filter((box, index) => index && box.top < boxes[index - 1].bottom - 1).length;
            }
          }
          return count;
        }"""
    )
    assert app.position > 2
    assert overlap_count == 0
