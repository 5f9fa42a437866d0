// Package browser tests the tour's page in headless Chromium. It holds only tests, and stands
// apart from package demo so that nothing else depends on a browser's driver.
//
// With -screenshots FOLDER the tests save pictures of the page. The one named
// TestLightAndDark-desktop-docs.png is docs/demo.png.
package browser
