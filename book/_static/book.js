// A table that is wider than the page puts each row's first cell on a line of its own. If that is not enough, it
// scrolls under its first column. book.css has both layouts.
addEventListener("load", async () => {
  function fitTables() {
    for (const table of document.querySelectorAll(".bd-article table")) {
      const isCut = () => table.scrollWidth > table.parentElement.clientWidth + 1;
      table.style.setProperty("--columns", table.rows[0].cells.length - 1);
      delete table.dataset.layout;
      // pandas gives its index a header row of its own, which does not stack.
      const layouts = table.matches(".dataframe") ? ["scrolled"] : ["stacked", "scrolled"];
      for (const layout of layouts) if (isCut()) table.dataset.layout = layout;
    }
  }
  await window.MathJax?.startup?.promise;
  await document.fonts.ready;
  fitTables();
  // The sidebars go on moving after the window has stopped, so it is the article that is watched.
  const article = document.querySelector(".bd-article");
  if (!article) return;
  let width;
  new ResizeObserver(([{ contentRect }]) => {
    if (width !== contentRect.width) requestAnimationFrame(fitTables);
    width = contentRect.width;
  }).observe(article);
});
